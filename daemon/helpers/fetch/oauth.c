/* The client credentials and refresh token grants (RFC 6749, sections 4.4 and 6). */
#include "daemon/helpers/fetch/oauth.h"

#include "base/codec/encoding.h"
#include "daemon/helpers/fetch/refresh_token.h"

/*
 * Only these codes are quoted in errors, because any other text from the endpoint could be a
 * secret.
 */
static const char known_errors[] =
	"invalid_request invalid_client invalid_grant unauthorized_client unsupported_grant_type "
	"invalid_scope invalid_target access_denied temporarily_unavailable server_error "
	"bad_refresh_token incorrect_client_credentials";

/* Some endpoints send an error with 200. */
bool oauth_ask(struct fetch *fetch, const char *url, const char *authorization, struct slice form,
               struct http_answer *answer, struct error *error)
{
	const struct http_request request = {url, {authorization}, form};
	bool answered = http_call(fetch, "the token endpoint", &request, answer, error);
	const char *code = json_string_value(json_object_get(answer->document, "error"));

	if (answered && !code)
		return true;
	if (answered)
		error_set(error, "the token endpoint answered with an error");
	return slice_is_listed(slice_of(code), known_errors) && code && error_prefix(error, "%s", code);
}

bool oauth_accept(struct http_answer *answer, struct fetch_result *result, struct error *error)
{
	const json_t *life = json_object_get(answer->document, "expires_in");

	result->what = "the token endpoint's answer";
	result->default_pointer = "/access_token";
	result->document = STEAL(answer->document);
	return !life || json_is_null(life) ||
	       fetch_result_expire_in(result, result->document, "/expires_in", answer->asked, error);
}

struct slice oauth_scope(struct fetch *fetch)
{
	SCOPED(buffer_release) struct buffer scope = buffer_growing(JOB_MAX);

	for (size_t i = 0; i < fetch->spec->scopes.count; i++)
		buffer_format(&scope, "%s%s", i ? " " : "", fetch->spec->scopes.words[i]);
	return arena_copy(&fetch->arena, buffer_slice(&scope));
}

/* Section 2.3.1: both halves of Basic are form-encoded first. */
static bool add_client(const struct fetch_spec *spec, struct buffer *form, struct buffer *header,
                       struct error *error)
{
	SCOPED(secret_release) struct secret secret = {0};
	SCOPED(buffer_release) struct buffer pair = source_buffer();

	if (spec->key.name && !source_read(&spec->key, &secret, error))
		return false;
	if (spec->key_in_body || !spec->key.name) {
		http_form_add(form, "client_id", slice_of(spec->client));
		if (spec->key.name)
			http_form_add(form, "client_secret", secret_reveal(&secret));
		return true;
	}
	http_escape(&pair, slice_of(spec->client));
	buffer_add_byte(&pair, ':');
	http_escape(&pair, secret_reveal(&secret));
	buffer_add_text(header, "Authorization: Basic ");
	base64_encode(header, buffer_slice(&pair));
	return true;
}

/* A new refresh token is stored first, because the endpoint may have retired the old one. */
static bool keep_rotated(struct refresh_token *token, const json_t *document, struct error *error)
{
	SCOPED(secret_release) struct secret next = {0};

	if (json_string_length(json_object_get(document, "refresh_token")) == 0)
		return true;
	return source_accept_field(document, "/refresh_token", "the token endpoint's answer", &next,
	                           error) &&
	       refresh_token_replace(token, secret_reveal(&next), error);
}

bool fetch_oauth(struct fetch *fetch, struct fetch_result *result, struct error *error)
{
	const struct fetch_spec *spec = fetch->spec;
	SCOPED(buffer_release) struct buffer form = {.limit = JOB_MAX, .sensitive = true};
	SCOPED(buffer_release) struct buffer header = source_buffer();
	SCOPED(refresh_token_close) struct refresh_token token = {.lock = -1};
	SCOPED(http_answer_release) struct http_answer answer = {0};
	bool refreshes = spec->seed.name != NULL;

	http_form_add(&form, "grant_type",
	              slice_of(refreshes ? "refresh_token" : "client_credentials"));
	if (!add_client(spec, &form, &header, error) ||
	    (refreshes && !refresh_token_open(fetch, &token, error)))
		return false;
	if (refreshes)
		http_form_add(&form, "refresh_token", secret_reveal(&token.value));
	if (spec->scopes.count)
		http_form_add(&form, "scope", oauth_scope(fetch));
	for (size_t i = 0; i < spec->parameters.count; i++)
		http_form_add(&form, spec->parameters.items[i].name.data, spec->parameters.items[i].value);
	return oauth_ask(fetch, spec->url, buffer_length(&header) ? buffer_text(&header) : NULL,
	                 buffer_slice(&form), &answer, error) &&
	       (!refreshes || keep_rotated(&token, answer.document, error)) &&
	       oauth_accept(&answer, result, error);
}
