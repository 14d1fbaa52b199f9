#include "daemon/inspect/leak/leak_head.h"

#include "base/codec/encoding.h"
#include "base/text/word.h"
#include "daemon/inspect/leak/leak_search.h"
#include "policy/decide/decide.h"

enum {
	MATCH_MIN = 16 /* no match is shorter */
};

/* Where services take a credential. */
static const char usual_fields[] = "Authorization Api-Key X-Api-Key X-Goog-Api-Key Private-Token "
								   "X-Amz-Security-Token";
static const char usual_parameters[] = "key access_token private_token";

/* Registries redirect downloads to signed URLs, on hosts of every name. */
static const char signed_url_parameters[] = "X-Amz-Credential X-Amz-Security-Token AWSAccessKeyId";

struct head_search {
	struct leak_search search;
	const struct sandbox *sandbox;
	const struct target *target;
	struct place place;
};

static bool is_in_domains(struct slice host, const char *domains)
{
	for (struct slice rest = slice_of(domains); rest.length;) {
		struct slice domain = word_take(&rest);
		if (slice_ends_with(host, domain) &&
		    (host.length == domain.length || host.data[host.length - domain.length - 1] == '.'))
			return true;
	}
	return false;
}

/* A service that the sandbox uses may be on a mirror. */
static bool is_own_service(const struct head_search *head, const struct credential_kind *kind)
{
	const struct origin *origin = &head->target->origin;

	for (size_t i = 0; i < head->sandbox->use_count; i++) {
		const struct service_use *use = head->sandbox->uses[i];
		if (slice_is_listed(slice_of(use->service->name), kind->services) &&
		    rule_sets_touch((struct rule_sets){&use->rules, 1}, origin))
			return true;
	}
	return is_in_domains(host_slice(&origin->host), kind->domains);
}

/* In the place of a secret, the check for foreign credentials judges a token. */
static bool is_place_of_secret(const struct head_search *head, const struct leak *leak)
{
	for (size_t i = 0; i < head->sandbox->secret_count; i++) {
		const struct secret_spec *secret = head->sandbox->secrets[i];
		if ((leak->kind || slice_equal(leak->secret, slice_of(secret->name))) &&
		    places_have(secret->places, &head->place) &&
		    policy_secret_scope(secret, head->target) != SCOPE_ELSEWHERE)
			return true;
	}
	return false;
}

static bool belongs(const struct leak_search *search, const struct leak *leak)
{
	const struct head_search *head = (const struct head_search *)search;
	const struct place *place = &head->place;
	bool is_query = place->kind == PLACE_QUERY;

	if (is_query && (leak->kind == &shapes_aws_key_id || leak->kind == &shapes_aws_session) &&
	    slice_is_listed(place->name, signed_url_parameters))
		return true;
	return is_place_of_secret(head, leak) ||
	       (leak->kind && place->name.length &&
	        slice_is_listed(place->name, is_query ? usual_parameters : usual_fields) &&
	        is_own_service(head, leak->kind));
}

static void search_text(struct head_search *head, struct slice text)
{
	if (text.length >= MATCH_MIN)
		leak_search_add(&head->search, text, true);
}

static struct slice search_path(struct head_search *head, struct slice path)
{
	head->place = (struct place){.kind = PLACE_PATH};
	head->search.found = 0;
	search_text(head, path);
	if (!head->search.found)
		return path;

	struct buffer copy =
		buffer_fixed(arena_new(head->search.leaks->arena, path.length, 1), path.length);
	buffer_add(&copy, path);
	head->search.masked = &copy;
	head->search.masked_from = head->search.length;
	search_text(head, path);
	head->search.masked = NULL;
	return buffer_slice(&copy);
}

static void search_query(struct head_search *head, struct slice query)
{
	for (struct slice rest = slice_skip(query, 1), pair; rest.length;) {
		slice_cut(&rest, '&', &pair);
		head->place = (struct place){PLACE_QUERY, slice_head(pair, slice_find(pair, SLICE("=")))};
		search_text(head, pair);
	}
}

static void search_basic(struct head_search *head, struct slice encoded)
{
	SCOPED(buffer_release) struct buffer login = buffer_growing(REQUEST_HEAD_MAX);

	if (base64_decode(&login, encoded))
		search_text(head, buffer_slice(&login));
}

static void search_fields(struct head_search *head, const struct fields *fields)
{
	const struct slice basic = SLICE("Basic ");

	head->search.place = LEAK_IN_FIELD;
	for (size_t i = 0; i < fields->count; i++) {
		struct field field = fields->items[i];

		head->place = (struct place){PLACE_HEADER, field.name};
		search_text(head, field.name);
		search_text(head, field.value);
		if (field.value.length > MATCH_MIN &&
		    slice_equal_caseless(slice_head(field.value, basic.length), basic))
			search_basic(head, slice_trim(slice_skip(field.value, basic.length)));
	}
}

struct slice leak_head_search(struct leaks *leaks, const struct sandbox *sandbox,
                              const struct target *target, const struct message *request)
{
	struct head_search head = {{leaks, LEAK_IN_URL, .belongs = belongs}, sandbox, .target = target};
	struct slice path = search_path(&head, target->path);

	search_query(&head, request->query);
	search_fields(&head, &request->fields);
	return path;
}

void leak_head_search_trailers(struct leaks *leaks, const struct fields *trailers)
{
	search_fields(&(struct head_search){.search.leaks = leaks}, trailers);
}
