/* Gets an access token for a Google service account, by the JWT bearer grant (RFC 7523). */
#include "base/json/writer.h"
#include "base/memory.h"
#include "daemon/helpers/fetch/jwt.h"
#include "daemon/helpers/fetch/oauth.h"

/* Borrows from the key's JSON. */
struct account {
	const char *email, *key, *key_id, *token_url;
};

static bool read_account(json_t *document, const char *what, struct account *account,
                         struct error *error)
{
	*account = (struct account){.token_url = "https://oauth2.googleapis.com/token"};
	return json_unpack(document, "{s:s, s:s, s?s, s?s}", "client_email", &account->email,
	                   "private_key", &account->key, "private_key_id", &account->key_id,
	                   "token_uri", &account->token_url) == 0 ||
	       error_set(error, "%s is not a service account's key, with client_email and private_key",
	                 what);
}

static bool write_grant(struct fetch *fetch, const struct account *account, struct buffer *form,
                        struct error *error)
{
	SCOPED(buffer_release) struct buffer claims = source_buffer();
	SCOPED(buffer_release) struct buffer assertion = source_buffer();

	jsonw_open(&claims, NULL, '{');
	jsonw_text(&claims, "iss", account->email);
	jsonw_text(&claims, "aud", account->token_url);
	jsonw_string(&claims, "scope", oauth_scope(fetch));
	if (fetch->spec->subject)
		jsonw_text(&claims, "sub", fetch->spec->subject);
	jwt_add_times(&claims);
	jsonw_close(&claims, '}');
	if (!jwt_sign(&assertion, buffer_slice(&claims), slice_of(account->key), account->key_id,
	              error))
		return false;
	http_form_add(form, "grant_type", SLICE("urn:ietf:params:oauth:grant-type:jwt-bearer"));
	http_form_add(form, "assertion", buffer_slice(&assertion));
	return true;
}

bool fetch_google(struct fetch *fetch, struct fetch_result *result, struct error *error)
{
	SCOPED(memory_release) char *what = source_describe(&fetch->spec->key);
	SCOPED(secret_release) struct secret key = {0};
	SCOPED(buffer_release) struct buffer form = source_buffer();
	SCOPED(http_answer_release) struct http_answer answer = {0};
	struct account account;

	if (!source_read_key(&fetch->spec->key, &key, error))
		return false;

	SCOPED(json_decrefp) json_t *document = source_parse(secret_reveal(&key), what, error);
	return document && read_account(document, what, &account, error) &&
	       write_grant(fetch, &account, &form, error) &&
	       oauth_ask(fetch, account.token_url, NULL, buffer_slice(&form), &answer, error) &&
	       oauth_accept(&answer, result, error);
}
