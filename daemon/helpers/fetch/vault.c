/*
 * Gets a secret from HashiCorp's Vault: from a KV store of either version, or a leased dynamic one.
 */
#include "base/json/writer.h"
#include "base/os/clock.h"
#include "daemon/helpers/fetch/http.h"

/* The keeper holds the lease between fetches, as opaque bytes. */
struct lease {
	uint64_t seconds; /* the length of its first term; 0 if it cannot be renewed */
	struct slice id;
};

static bool call(struct fetch *fetch, const char *path, struct slice body,
                 struct http_answer *answer, struct error *error)
{
	const struct fetch_spec *spec = fetch->spec;
	SCOPED(secret_release) struct secret token = {0};
	SCOPED(buffer_release) struct buffer header = source_buffer();

	if (!source_read(&spec->key, &token, error))
		return false;
	buffer_add_text(&header, "X-Vault-Token: ");
	buffer_add(&header, secret_reveal(&token));

	struct http_request request = {
		arena_format(&fetch->arena, "%s/v1/%s", spec->url, path),
		{buffer_text(&header), "X-Vault-Request: true", "Content-Type: application/json"},
		body,
	};
	if (spec->vault_namespace)
		request.headers[3] =
			arena_format(&fetch->arena, "X-Vault-Namespace: %s", spec->vault_namespace);
	return http_call(fetch, "Vault", &request, answer, error);
}

static bool call_on_lease(struct fetch *fetch, const char *path, const struct lease *lease,
                          struct http_answer *answer, struct error *error)
{
	SCOPED(buffer_release) struct buffer body = source_buffer();

	jsonw_open(&body, NULL, '{');
	jsonw_string(&body, "lease_id", lease->id);
	if (!fetch->job.revoke)
		jsonw_number(&body, "increment", lease->seconds);
	jsonw_close(&body, '}');
	return call(fetch, path, buffer_slice(&body), answer, error);
}

/*
 * If Vault grants under half of the first term, the lease is near its maximum age, and a new secret
 * is fetched instead.
 */
static bool renew(struct fetch *fetch, const struct lease *lease, struct fetch_result *result)
{
	SCOPED(http_answer_release) struct http_answer answer = {0};
	struct error unused;

	result->renewed =
		lease->seconds && call_on_lease(fetch, "sys/leases/renew", lease, &answer, &unused) &&
		fetch_result_expire_in(result, answer.document, "/lease_duration", answer.asked, &unused) &&
		result->expires - answer.asked > (int64_t)lease->seconds * SECOND / 2;
	if (result->renewed)
		buffer_add(&result->lease, fetch->job.lease);
	else
		result->expires = 0;
	return result->renewed;
}

/* Without an id, a duration is only the KV store's hint on how often to read. */
static bool take_lease(const struct http_answer *answer, struct fetch_result *result,
                       struct error *error)
{
	const char *id = json_string_value(json_object_get(answer->document, "lease_id"));
	bool renewable = json_is_true(json_object_get(answer->document, "renewable"));

	if (!id || !*id)
		return true;
	if (!fetch_result_expire_in(result, answer->document, "/lease_duration", answer->asked, error))
		return false;
	buffer_add_number(&result->lease,
	                  renewable ? (uint64_t)((result->expires - answer->asked) / SECOND) : 0, 4);
	buffer_add_text(&result->lease, id);
	return !result->lease.overflowed || error_set(error, "the id of Vault's lease is too long");
}

/* Version 2 of the KV store puts the fields one level down, beside their metadata. */
static json_t *fields_of(const json_t *answer)
{
	json_t *data = json_object_get(answer, "data");

	if (json_object_get(json_object_get(data, "metadata"), "created_time"))
		return json_object_get(data, "data");
	return data;
}

static bool read_secret(struct fetch *fetch, struct fetch_result *result, struct error *error)
{
	SCOPED(http_answer_release) struct http_answer answer = {0};
	const char *path = fetch->spec->path;

	if (!call(fetch, path, SLICE(""), &answer, error)) {
		if (answer.status == 403)
			return error_prefix(error, "the token is not valid, or may not read %s", path);
		if (answer.status == 404)
			return error_prefix(error, "nothing is at %s (in KV 2, data/ follows the mount)", path);
		return false;
	}
	result->document = json_incref(fields_of(answer.document));
	if (!json_is_object(result->document))
		return error_set(error, "%s has no fields", result->what);
	return take_lease(&answer, result, error);
}

bool fetch_vault(struct fetch *fetch, struct fetch_result *result, struct error *error)
{
	SCOPED(http_answer_release) struct http_answer revoked = {0};
	struct reader held = reader_of(fetch->job.lease);
	struct lease lease = {.seconds = reader_number(&held, 4)};

	lease.id = held.rest;
	result->what = arena_format(&fetch->arena, "Vault's %s", fetch->spec->path);
	if (fetch->job.revoke)
		return call_on_lease(fetch, "sys/leases/revoke", &lease, &revoked, error) ||
		       revoked.status / 100 == 2;
	return renew(fetch, &lease, result) || read_secret(fetch, result, error);
}
