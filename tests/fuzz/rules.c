/*
 * Fuzzes rules. The input is one rule per line, and then a call. A rule set must match the call
 * exactly when one of its rules matches alone. A deny rule must cover everything that the same text
 * would allow. The rule suggested for the call must allow it. Normalizing a path must never
 * lengthen it, and must end in an unambiguous path.
 */
#include "policy/net/path.h"
#include "policy/rules/rule_set.h"
#include "tests/fuzz/fuzz.h"

enum {
	RULES_MAX = 12
};

static bool matches(const struct rule *rules, size_t count, const struct rule_query *query)
{
	SCOPED(store_release) struct store store = {0};
	const struct rule_set *set = rule_set_new(&store, rules->use, rules, count);

	return rule_sets_match((struct rule_sets){&set, 1}, query) != NULL;
}

static bool parse(struct slice text, enum rule_use use, struct rule *rule)
{
	struct error error = {{0}};

	*rule = (struct rule){0};
	bool is_rule = rule_parse(text, use, &fuzz_arena, rule, &error);
	REQUIRE(is_rule || error.text[0]);
	return is_rule;
}

static void check_set(struct slice lines, enum rule_use use, const struct rule_query *query)
{
	struct rule *rules = ARENA_NEW(&fuzz_arena, struct rule, RULES_MAX), denial;
	size_t count = 0;
	bool some_matches = false;

	for (struct slice line; lines.length && count < RULES_MAX;) {
		slice_cut(&lines, '\n', &line);
		if (!parse(fuzz_copy(line), use, &rules[count]))
			continue;
		if (!matches(&rules[count++], 1, query))
			continue;
		some_matches = true;
		if (use == RULE_ALLOW && parse(line, RULE_DENY, &denial))
			REQUIRE(matches(&denial, 1, query));
	}
	REQUIRE(count == 0 || matches(rules, count, query) == some_matches);
}

static void check_suggestion(const struct target *target, const struct rule_query *query)
{
	struct buffer *text = fuzz_buffer();
	struct rule rule;

	target_format_rule(text, target);
	if (buffer_length(text) && parse(buffer_slice(text), RULE_ALLOW, &rule))
		REQUIRE(matches(&rule, 1, query));
}

static void check_variants(struct slice path)
{
	SCOPED(path_variants_release) struct path_variants variants = {.path = path};
	bool is_last_ambiguous = false;

	for (struct slice variant; path_next_variant(&variants, &variant);) {
		REQUIRE(variant.length <= path.length);
		is_last_ambiguous = path_is_ambiguous(variant);
	}
	REQUIRE(is_last_ambiguous == (path_is_ambiguous(path) && !path_has_variants(path)));
}

/* Parses "METHOD URL", and accepts only what a request could carry. */
static bool read_target(struct slice text, struct target *target)
{
	slice_cut(&text, ' ', &target->method);
	if (!slice_is_token(target->method) || !origin_parse(text, &target->origin, &target->path) ||
	    !target->origin.port)
		return false;
	for (size_t i = 0; i < target->path.length; i++)
		if ((uint8_t)target->path.data[i] <= ' ' || target->path.data[i] == 0x7f)
			return false;
	if (!scheme_is_tunnel(target->origin.scheme))
		return slice_starts_with(target->path, SLICE("/"));
	target->method = target->path = SLICE("");
	return true;
}

void fuzz_one(struct slice input)
{
	struct slice lines = fuzz_part(&input);
	struct target target = {0};

	if (!read_target(input, &target))
		return;
	struct rule_query query = {.origin = &target.origin,
	                           .method = target.method,
	                           .path = target.path,
	                           .is_ambiguous = path_is_ambiguous(target.path)};
	check_variants(target.path);
	check_set(lines, RULE_ALLOW, &query);
	check_set(lines, RULE_DENY, &query);
	check_set(lines, RULE_SECRET, &query);
	check_suggestion(&target, &query);
}
