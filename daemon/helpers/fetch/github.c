/* Gets an installation token for a GitHub App. */
#include "base/json/writer.h"
#include "base/text/number.h"
#include "daemon/helpers/fetch/http.h"
#include "daemon/helpers/fetch/jwt.h"

/* An app is identified by its number or by its client id. */
static bool authorize(const struct fetch_spec *spec, struct buffer *header, struct error *error)
{
	SCOPED(buffer_release) struct buffer claims = source_buffer();
	SCOPED(secret_release) struct secret key = {0};
	uint64_t number;

	jsonw_open(&claims, NULL, '{');
	if (number_parse(slice_of(spec->client), INT64_MAX, &number))
		jsonw_number(&claims, "iss", number);
	else
		jsonw_text(&claims, "iss", spec->client);
	jwt_add_times(&claims);
	jsonw_close(&claims, '}');
	buffer_add_text(header, "Authorization: Bearer ");
	return source_read_key(&spec->key, &key, error) &&
	       jwt_sign(header, buffer_slice(&claims), secret_reveal(&key), NULL, error);
}

/* The loader has checked that no permission's name needs escaping. */
static void write_narrowing(const struct fetch_spec *spec, struct buffer *body)
{
	jsonw_open(body, NULL, '{');
	if (spec->scopes.count) {
		jsonw_open(body, "repositories", '[');
		for (size_t i = 0; i < spec->scopes.count; i++)
			jsonw_text(body, NULL, spec->scopes.words[i]);
		jsonw_close(body, ']');
	}
	if (spec->parameters.count) {
		jsonw_open(body, "permissions", '{');
		for (size_t i = 0; i < spec->parameters.count; i++)
			jsonw_string(body, spec->parameters.items[i].name.data,
			             spec->parameters.items[i].value);
		jsonw_close(body, '}');
	}
	jsonw_close(body, '}');
}

static const char *explain(long status)
{
	switch (status) {
	case 401:
		return "the app, its key or this machine's clock is wrong";
	case 404:
		return "the app has no such installation";
	case 422:
		return "the installation lacks one of these repositories or permissions";
	default:
		return NULL;
	}
}

bool fetch_github_app(struct fetch *fetch, struct fetch_result *result, struct error *error)
{
	const struct fetch_spec *spec = fetch->spec;
	SCOPED(buffer_release) struct buffer authorization = source_buffer();
	SCOPED(buffer_release) struct buffer body = buffer_growing(JOB_MAX);
	SCOPED(http_answer_release) struct http_answer answer = {0};

	if (!authorize(spec, &authorization, error))
		return false;
	write_narrowing(spec, &body);

	const struct http_request request = {
		arena_format(&fetch->arena, "%s/app/installations/%s/access_tokens", spec->url, spec->path),
		{buffer_text(&authorization), "Content-Type: application/json"},
		buffer_slice(&body),
	};
	if (!http_call(fetch, "GitHub", &request, &answer, error))
		return explain(answer.status) && error_prefix(error, "%s", explain(answer.status));
	result->what = "GitHub's answer";
	result->default_pointer = "/token";
	result->document = STEAL(answer.document);
	return fetch_result_expire_at(result, result->document, "/expires_at", error);
}
