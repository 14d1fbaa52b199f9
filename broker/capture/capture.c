#include "broker/capture/capture.h"

#include "broker/capture/capture_seal.h"
#include "policy/net/path.h"

enum {
	SCHEME_MAX = 16,     /* as long as AWS4-HMAC-SHA256 */
	CREDENTIALS_MIN = 8, /* fewer bytes would be found in answers by chance */
};

/* The state of a search, which adds each token that it finds to `secrets`. */
struct finder {
	const struct capture_context *context;
	struct arena *arena;
	struct secret_set secrets;
	size_t tries;
};

const struct capture *capture_at(const struct sandbox *sandbox, size_t index)
{
	for (; sandbox; sandbox = sandbox->parent) {
		if (index < sandbox->capture_count)
			return sandbox->captures[index];
		index -= sandbox->capture_count;
	}
	return NULL;
}

struct slice capture_without_scheme(struct slice token)
{
	struct slice rest = token, scheme;

	slice_cut(&rest, ' ', &scheme);
	return slice_is_token(scheme) && scheme.length <= SCHEME_MAX && rest.length >= CREDENTIALS_MIN
	           ? rest
	           : token;
}

static bool matches(struct rule_sets from, const struct target *target, struct slice path)
{
	struct rule_query query = {&target->origin, target->method, path, true, false};

	if (rule_sets_match(from, &query))
		return true;
	query.method = target->override;
	return query.method.length && rule_sets_match(from, &query);
}

bool capture_applies(const struct capture *capture, const struct target *target)
{
	struct rule_sets from = {&capture->from, 1};

	if (!rule_sets_touch(from, &target->origin))
		return false;
	if (path_is_ambiguous(target->path) && !path_has_variants(target->path))
		return true;

	SCOPED(path_variants_release) struct path_variants variants = {.path = target->path};
	for (struct slice path; path_next_variant(&variants, &path);)
		if (matches(from, target, path))
			return true;
	return false;
}

bool capture_is_due(const struct permit *permit)
{
	const struct capture *capture;

	for (size_t i = 0; (capture = capture_at(permit->sandbox, i)); i++)
		if (capture_applies(capture, permit->target))
			return true;
	return false;
}

bool capture_looks_into_form(const struct permit *permit)
{
	const struct capture *capture;

	for (size_t i = 0; (capture = capture_at(permit->sandbox, i)); i++)
		if (places_have_kind(capture->secret->places, PLACE_FORM) &&
		    policy_secret_scope(capture->secret, permit->target) == SCOPE_WITHIN)
			return true;
	return false;
}

/* The identities of the captures that found a token. */
struct token_source {
	const char *first;
	struct slice others; /* one on each line */
};

static bool is_source(const struct token_source *source, const struct capture *capture)
{
	for (struct slice rest = source->others, line; rest.length;) {
		slice_cut(&rest, '\n', &line);
		if (slice_equal(line, slice_of(capture->identity)))
			return true;
	}
	return strcmp(source->first, capture->identity) == 0;
}

/*
 * Merges the specs of one sandbox's captures that found the token, which may go wherever any of
 * them allows. Returns NULL if none of them found it.
 */
static struct secret_spec *spec_within(const struct finder *finder, const struct sandbox *sandbox,
                                       const struct token_source *source)
{
	const struct target *target = finder->context->permit->target;
	struct secret_spec *spec = NULL;
	enum secret_scope best = SCOPE_ELSEWHERE;

	for (size_t i = 0; i < sandbox->capture_count; i++) {
		const struct secret_spec *own = sandbox->captures[i]->secret;
		if (!is_source(source, sandbox->captures[i]))
			continue;

		enum secret_scope scope = policy_secret_scope(own, target);
		if (!spec || scope > best) {
			spec = ARENA_NEW(finder->arena, struct secret_spec, 1);
			*spec = *own;
			best = scope;
		} else if (scope == best) {
			spec->places = places_unite(spec->places, own->places, finder->arena);
			spec->name = strcmp(own->name, spec->name) < 0 ? own->name : spec->name;
		}
	}
	return spec;
}

/* Builds the token's spec for this call. Each ancestor that captured it must also allow its use. */
static const struct secret_spec *spec_for_call(const struct finder *finder,
                                               const struct token_source *source)
{
	const struct permit *permit = finder->context->permit;
	struct secret_spec *spec = NULL;

	for (const struct sandbox *sandbox = permit->sandbox; sandbox; sandbox = sandbox->parent) {
		struct secret_spec *next = spec_within(finder, sandbox, source);
		if (spec && next) {
			spec->places = places_intersect(spec->places, next->places, finder->arena);
			if (policy_secret_scope(next, permit->target) <
			    policy_secret_scope(spec, permit->target))
				spec->to = next->to;
		}
		spec = spec ? spec : next;
	}
	return spec;
}

static void add_held_secret(struct finder *finder, const struct secret_spec *spec,
                            struct slice placeholder, struct slice token)
{
	struct arena *arena = finder->arena;
	size_t count = finder->secrets.count;
	struct held_secret *items = ARENA_NEW(arena, struct held_secret, count + 1);
	struct secret *value = ARENA_NEW(arena, struct secret, 1);

	arena->sensitive = true;
	value->bytes = slice_copy(arena_new(arena, token.length, 1), token);
	value->length = token.length;
	for (size_t i = 0; i < count; i++)
		items[i] = finder->secrets.items[i];
	items[count] = (struct held_secret){
		.spec = spec, .placeholder = arena_copy(arena, placeholder), .value = value};
	finder->secrets.items = items;
	finder->secrets.count++;
}

static void try_placeholder(struct finder *finder, struct slice placeholder)
{
	SCOPED(buffer_release) struct buffer text = {.limit = CAPTURE_TEXT_MAX, .sensitive = true};
	const struct capture_context *context = finder->context;
	const struct capture *capture;

	if (secret_set_find(&finder->secrets, placeholder) || finder->tries++ >= CAPTURES_IN_CALL_MAX)
		return;
	for (size_t i = 0; (capture = capture_at(context->permit->sandbox, i)); i++) {
		if (capture_open(&text, context->key, capture->identity, placeholder)) {
			struct token_source source = {capture->identity, buffer_slice(&text)};
			struct slice token;
			slice_cut(&source.others, '\n', &token);
			add_held_secret(finder, spec_for_call(finder, &source), placeholder, token);
			return;
		}
	}
}

static enum reason search_element(const struct element *element, void *context)
{
	struct slice text = element->text, placeholder;

	while ((placeholder = capture_next_placeholder(&text)).length)
		try_placeholder(context, placeholder);
	return REASON_NONE;
}

struct secret_set capture_find(const struct capture_context *context,
                               const struct secret_set *secrets, const struct parts *parts,
                               struct arena *arena)
{
	struct finder finder = {context, arena, *secrets, 0};
	bool is_searched =
		capture_at(context->permit->sandbox, 0) &&
		elements_visit(parts, &(struct secret_set){0}, search_element, &finder) == REASON_NONE;

	return is_searched ? finder.secrets : *secrets;
}

struct secret_set capture_recall(const struct capture_context *context,
                                 const struct secret_set *secrets, const struct slice *placeholders,
                                 size_t count, struct arena *arena)
{
	struct finder finder = {context, arena, *secrets, 0};

	for (size_t i = 0; i < count; i++)
		try_placeholder(&finder, placeholders[i]);
	return finder.secrets;
}
