/* Where several entries, prompts or meters cover one call, no list's order decides which applies.
 */
#include "policy/find/find.h"
#include "policy/inspect/specs/graphql.h"
#include "tests/unit/policy/fixture.h"

#define READ "read: [POST h.test]\n"

static const struct {
	const char *name, *text;
} services[] = {
	{"ab", READ "graphql: [{endpoint: h.test/q, mutations: [a, b], write: [c]}]"},
	{"bc", READ "graphql: [{endpoint: h.test/q, mutations: [b, c], ask: [d]}]"},
	{"bd", READ "graphql: [{endpoint: h.test/q, mutations: [b, d]}]"},
	{"tools", READ "mcp: [h.test/q]"},
	{"chat", READ "prompts: [h.test/q]\nfetches: [{at: url}]"},
	{"wide", READ "prompts: [h.test]\nfetches: [{at: link}]"},
	{"lenient", READ "meter: {free: [api.anthropic.com], unseen: [h.test/**]}"},
	{"formats", READ "meter:\n"
                     "  anthropic: [POST api.openai.com/v1/**, h.test/both]\n"
                     "  gemini: [h.test/both, h.test/counted]"},
};

static struct policy *load(const char *sandboxes)
{
	SCOPED(memory_release) char *text = memory_format("sandboxes: {%s}", sandboxes);
	SCOPED(buffer_release) struct buffer findings = buffer_growing(1 << 16);
	struct error error;

	for (size_t i = 0; i < COUNT_OF(services); i++)
		finding_add(&findings, &(struct finding){FINDING_SERVICE, slice_of(services[i].name),
		                                         slice_of(services[i].text), SLICE("/s.yaml")});

	struct policy_input input = {
		.path = SLICE(FIXTURE_PATH), .text = slice_of(text), .findings = buffer_slice(&findings)};
	struct policy *policy = policy_load(&input, &error);
	ck_assert_msg(policy, "%s", error.text);
	return policy;
}

#define ENTRY(place, mutations) "{endpoint: '" place "', mutations: [" mutations "]}"
#define BASES                                                                                      \
	"x: {graphql: [" ENTRY("h.test/q", "a, b") "]}, y: {graphql: [" ENTRY(                         \
		"h.test/q", "b, c") "]}, z: {extends: [x], graphql: [" ENTRY("h.test/q", "c") "]}"

/* The sandbox has `key: [one, other]`, and then `key: [other, one]`. */
static const struct {
	const char *key, *one, *other, *more;
	const char *allowed, *asked; /* of the mutations a to d */
} pairs[] = {
	{"use", "ab", "bc", "", "b", ""},
	{"use", "bc", "bd", "", "b", "d"},
	{"use", "ab", "ab-write", "", "abc", ""},
	{"use", "ab-write", "bc", "", "bc", ""},
	{"use", "ab", "bc", "graphql: [" ENTRY("h.test/q", "d") "]", "d", ""},
	{"use", "ab", "tools", "", "", ""},
	{"use", "ab", "chat", "", "", ""},
	{"use", "ab", "chat-write", "", "ab", ""},
	{"use", "ab", "wide", "", "ab", ""},
	{"extends", "x", "y", "", "b", ""},
	{"extends", "x", "z", "", "c", ""},
	{"extends", "x", "y", "graphql: [" ENTRY("h.test/q", "d") "]", "d", ""},
	{"graphql", ENTRY("h.test/q*", "a, b"), ENTRY("h.test/*q", "b, c"), "", "b", ""},
	{"graphql", ENTRY("h.test/q", "a, b"), ENTRY("h.test/*", "b, c"), "", "ab", ""},
};

static void expect_mutations(const char *first, const char *second, int row)
{
	SCOPED(memory_release)
	char *text = memory_format("a: {%s: [%s, %s], %s}, " BASES, pairs[row].key, first, second,
	                           pairs[row].more);
	SCOPED(policy_release) struct policy *policy = load(text);

	for (const char *name = "abcd"; *name; name++) {
		struct intent_act act = {&act_mutation, slice_make(name, 1)};
		struct target target = fixture_target("POST https://h.test/q");
		target.intent = &(struct intent){.kind = INTENT_GRAPHQL, .acts = &act, .count = 1};

		struct verdict verdict = policy_decide(&policy->sandboxes[0], &target);
		ck_assert_msg(verdict_allows(&verdict) == (strchr(pairs[row].allowed, *name) != NULL) &&
		                  verdict.asks == (strchr(pairs[row].asked, *name) != NULL),
		              "mutation %c under %s", *name, text);
	}
}

START_TEST(each_entry_applies_in_any_order)
{
	expect_mutations(pairs[_i].one, pairs[_i].other, _i);
	expect_mutations(pairs[_i].other, pairs[_i].one, _i);
}
END_TEST

/* `checks` are the sources of the entries that bind the call, with commas between. */
static const struct {
	const char *keys, *call, *checks;
} bound_calls[] = {
	{"use: [chat, wide]", "POST https://h.test/q", "service chat,service wide"},
	{"use: [wide, chat]", "POST https://h.test/q", "service chat,service wide"},
	{"use: [wide, chat-write]", "POST https://h.test/q", "service wide"},
	{"use: [wide-write, chat]", "POST https://h.test/q", "service chat"},
	{"use: [chat, chat-write]", "POST https://h.test/q", ""},
	{"use: [wide, tools]", "POST https://h.test/q", "service tools"},
	{"use: [wide, tools]", "POST https://h.test/r", "service wide"},
	{"use: [wide-write], git: [h.test/a/b]", "POST https://h.test/a/b/git-receive-pack",
     "keymoat.yaml:1"},
	/* Each of the three would replace the next, if both kinds of replacing were done at once. */
	{"graphql: ['*.test/a/b/c', h.test/a], mcp: [h.test/a/b]", "POST https://h.test/a/b/c",
     "keymoat.yaml:1"},
};

START_TEST(no_check_hides_another)
{
	SCOPED(memory_release) char *text = memory_format("a: {%s}", bound_calls[_i].keys);
	SCOPED(policy_release) struct policy *policy = load(text);
	SCOPED(buffer_release) struct buffer checks = buffer_growing(1024);
	struct target target = fixture_target(bound_calls[_i].call);
	struct bound bound = bindings_find(policy->sandboxes[0].bindings, &target);

	for (size_t i = 0; i < bound.count; i++)
		buffer_format(&checks, "%s%s", i ? "," : "", bound.bindings[i]->rule->source);
	ck_assert_int_eq(bound.reason, REASON_NONE);
	ck_assert_msg(slice_equal(buffer_slice(&checks), slice_of(bound_calls[_i].checks)), "%.*s",
	              SLICE_ARGS(buffer_slice(&checks)));
}
END_TEST

START_TEST(too_many_entries_for_one_call_refuse_it)
{
	for (int count = BOUND_MAX; count <= BOUND_MAX + 1; count++) {
		SCOPED(buffer_release) struct buffer text = buffer_growing(1 << 16);
		buffer_add_text(&text, "a: {extends: [b0");
		for (int i = 1; i < count; i++)
			buffer_format(&text, ", b%d", i);
		buffer_add_text(&text, "]}");
		for (int i = 0; i < count; i++)
			buffer_format(&text, ", b%d: {mcp: [h.test/q]}", i);
		buffer_add_byte(&text, '\0');

		SCOPED(policy_release) struct policy *policy = load(buffer_slice(&text).data);
		ck_assert_int_eq(fixture_reason(&policy->sandboxes[0], "POST https://h.test/q"),
		                 count > BOUND_MAX ? REASON_TOO_LARGE : REASON_NONE);
	}
}
END_TEST

static const struct {
	const char *call, *kind;
} metered_calls[] = {
	{"POST https://api.anthropic.com/v1/messages/batches", "unseen"},
	{"POST https://api.anthropic.com/v1/messages/count_tokens", "free"},
	{"POST https://api.openai.com/v1/chat/completions", "openai"},
	{"POST https://h.test/counted", "gemini"},
	{"POST https://h.test/both", "unseen"},
};

START_TEST(no_meter_hides_another)
{
	SCOPED(policy_release) struct policy *policy = load("a: {}");
	struct target target = fixture_target(metered_calls[_i].call);

	ck_assert_str_eq(meter_kind_name(metered_kind_of(&policy->metered, &target)),
	                 metered_calls[_i].kind);
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, each_entry_applies_in_any_order, pairs);
	unit_add_rows(tests, no_check_hides_another, bound_calls);
	tcase_add_test(tests, too_many_entries_for_one_call_refuse_it);
	unit_add_rows(tests, no_meter_hides_another, metered_calls);
}
