/* The reading of a body that all inspectors share. */
#include "daemon/inspect/inspection.h"
#include "tests/unit/chance.h"
#include "tests/unit/compress.h"
#include "tests/unit/policy/fixture.h"

#define PROMPT "POST https://api.openai.com/v1/responses"
#define MCP "POST https://a.test/mcp"
#define GRAPHQL "POST https://a.test/graphql"
#define LFS "POST https://a.test/acme/app.git/info/lfs/objects/batch"

enum {
	ROOM = 2 * HELD_BODY_MAX,
	PLAIN = FORMAT_COUNT,
	ROUNDS = 60,
};

static struct policy *policy;
static struct arena arena;

static void set_up(void)
{
	policy = fixture_sandbox("use: [openai], git: [a.test/acme/app], graphql: [a.test/graphql], "
	                         "mcp: [{endpoint: a.test/mcp, tools: [a]}]");
}

static void tear_down(void)
{
	policy_release(&policy);
	arena_release(&arena);
}

static struct inspection *begin(const char *route, int format)
{
	struct inspection *inspection = ARENA_NEW(&arena, struct inspection, 1);
	struct message *request = ARENA_NEW(&arena, struct message, 1);
	struct target *target = ARENA_NEW(&arena, struct target, 1);
	struct field *fields = ARENA_NEW(&arena, struct field, 2);

	*target = fixture_target(route);
	fields[0] = (struct field){SLICE("Content-Type"), SLICE("application/json")};
	fields[1] = (struct field){SLICE("Content-Encoding"),
	                           slice_of(format == PLAIN ? "identity" : format_coding_name(format))};
	*request =
		(struct message){.method = target->method, .fields = {fields, 2}, .body = BODY_STREAMED};
	*inspection =
		(struct inspection){.kind = policy_decide(policy->sandboxes, target).binding->kind,
	                        .sandbox = policy->sandboxes,
	                        .request = request,
	                        .target = target,
	                        .arena = &arena};
	return inspection;
}

/* The acts, or the cause of the failure. Without `chance` the body comes in one piece. */
static const char *outcome_of(struct inspection *inspection, struct slice body,
                              struct chance *chance)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(ROOM);
	enum progress progress = PARSE_INCOMPLETE;
	size_t most = chance ? 1 + chance_below(chance, 40) : 0;
	struct failure failure;

	for (size_t length = 0; progress == PARSE_INCOMPLETE;) {
		length += chance ? 1 + chance_below(chance, most) : body.length + 1;
		progress =
			inspection_read(inspection, slice_head(body, length), length > body.length, &failure);
	}
	if (progress == PARSE_INVALID)
		return failure.cause;
	for (const struct intent *intent = &inspection->intent; intent; intent = intent->next) {
		for (size_t i = 0; i < intent->count; i++) {
			buffer_add_text(&out, buffer_length(&out) ? ", " : "");
			act_format(&out, &intent->acts[i]);
		}
	}
	return arena_copy(&arena, buffer_slice(&out)).data;
}

static const struct {
	const char *route, *body, *outcome;
} bodies[] = {
	{PROMPT, "{\"input\":\"é\\n\\ud83d\\ude00\",\"n\":[1.5e3,null,true]} ", ""},
	{PROMPT, "{\"tools\":[{\"t\\u0079pe\":\"m\\u0063p\"}]}", "provider fetch tools.type=mcp"},
	{PROMPT, "{\"tools\":[{\"external_web_access\":false,\"type\":\"web_search\"}]}", ""},
	{PROMPT, "{\"tools\":[{\"type\":\"web_search\",\"external_web_access\":false}]}", ""},
	{PROMPT, "{\"tools\":[{\"type\":\"web_search\",\"a\":{\"external_web_access\":false}}]}",
     "provider fetch tools.type=web_search"},
	{PROMPT, "{\"\\ud83d\\ude00\\ud83d\\ude00\":1,\"😀😀\":2}", "a JSON key is repeated"},
	{PROMPT, "{\"model\":\"a\",\"MODEL\":\"b\"}", "two JSON keys differ only in letter case"},
	{MCP,
     "[{\"params\":{\"arguments\":{\"name\":\"b\"},\"name\":\"\\u0061\"},\"id\":\"1\","
     "\"method\":\"tools\\/call\"}]",
     "tool a"},
	{GRAPHQL,
     "[{\"query\":\"mutation{a(b:\\\"\\ud83d\\ude00\\\")\\n\\u0063}\"},{\"variables\":{"
     "\"query\":1},\"extensions\":{\"clientLibrary\":{}},\"query\":\"query Q{d}\"}]",
     "mutation a, mutation c, query Q"},
	{LFS, "{\"operation\":\"delete\",\"ref\":{\"name\":\"refs/heads/a\"}}",
     "an LFS batch is a download or an upload"},
};

/* Replaces one byte by another of the text, which often leaves it JSON. */
static struct slice mutated(struct slice text, struct chance *chance)
{
	char *copy = slice_copy(arena_new(&arena, text.length, 1), text);
	size_t at = chance_below(chance, text.length);

	copy[at] = copy[chance_below(chance, text.length)];
	return slice_make(copy, text.length);
}

START_TEST(the_outcome_does_not_depend_on_cuts_or_coding)
{
	struct chance chance = chance_seeded(_i);
	const char *route = bodies[_i].route;
	struct slice text = slice_of(bodies[_i].body);

	ck_assert_str_eq(outcome_of(begin(route, PLAIN), text, NULL), bodies[_i].outcome);
	for (int round = 0; round < ROUNDS; round++) {
		struct slice body = round % 4 ? mutated(text, &chance) : text;
		const char *whole = outcome_of(begin(route, PLAIN), body, NULL);
		int format = round % FORMAT_COUNT;

		ck_assert_str_eq(outcome_of(begin(route, PLAIN), body, &chance), whole);
		ck_assert_str_eq(
			outcome_of(begin(route, format), compressed(&arena, format, body), &chance), whole);
	}
}

START_TEST(stacked_inspectors_share_the_body_and_each_has_its_acts)
{
	struct inspection *first = begin(MCP, FORMAT_GZIP);
	struct slice body = SLICE("{\"method\":\"tools/call\",\"params\":{\"name\":\"a\"},"
	                          "\"tools\":[{\"type\":\"mcp\"}]}");

	first->next = begin(PROMPT, FORMAT_GZIP);
	ck_assert_str_eq(outcome_of(first, compressed(&arena, FORMAT_GZIP, body), NULL),
	                 "tool a, provider fetch tools.type=mcp");

	struct target target = fixture_target(PROMPT);
	target.intent = &first->intent;
	ck_assert_ptr_eq(policy_decide(policy->sandboxes, &target).act, first->next->intent.acts);
}

START_TEST(a_second_inspector_can_refuse_what_the_first_accepts)
{
	struct inspection *first = begin(PROMPT, PLAIN);

	first->next = begin(MCP, PLAIN);
	ck_assert_str_eq(outcome_of(first, SLICE("{\"method\":\"run\"}"), NULL),
	                 "the method is not one of MCP's");
}

START_TEST(the_cleared_bytes_never_hold_a_whole_document)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(ROOM), seen = buffer_growing(ROOM);
	struct chance chance = chance_seeded(_i);
	struct inspection *inspection = begin(PROMPT, _i);
	struct failure failure;

	buffer_add_text(&text, "{\"input\":\"");
	for (int i = 0; i < 300000; i++)
		buffer_add_byte(&text, (char)('a' + chance_below(&chance, 26)));
	buffer_add_text(&text, "\"}");
	for (int i = 0; i < 20000; i++)
		buffer_add_byte(&text, " \t\n"[chance_below(&chance, 3)]);

	struct slice body = buffer_slice(&text);
	body = _i == PLAIN ? body : compressed(&arena, _i, body);
	for (size_t length = 0; length < body.length; length += 1 + chance_below(&chance, 500))
		ck_assert(inspection_read(inspection, slice_head(body, length), false, &failure) ==
		          PARSE_INCOMPLETE);

	struct slice cleared = slice_head(body, inspection->cleared);
	ck_assert_uint_gt(cleared.length, body.length / 2);
	if (_i != PLAIN) {
		struct decoder *decoder = decoder_new(format_coding(_i), DECODER_STRICT);
		ck_assert(decoder_read(decoder, &cleared, &seen, 1 << 20) == DECODER_NEEDS_INPUT);
		decoder_free(decoder);
		cleared = buffer_slice(&seen);
	}
	ck_assert(!slice_has(cleared, '}'));
	ck_assert(inspection_read(inspection, body, true, &failure) == PARSE_DONE);
}

static const struct {
	const char *route, *start, *middle, *end;
} costly[] = {
	{PROMPT, "{\"input\":[", "0,", "0]}"},
	{MCP, "{\"method\":\"ping\",\"params\":[", "0,", "0]}"},
	{GRAPHQL, "{\"query\":\"{a(b:[", "0,", "])}\"}"},
	{GRAPHQL, "{\"query\":\"{a}#", "  ", "\"}"},
	{LFS, "{\"operation\":\"upload\",\"objects\":[", "0,", "0]}"},
};

START_TEST(a_small_compressed_body_is_read_in_many_steps)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(ROOM);
	struct inspection *inspection = begin(costly[_i].route, FORMAT_ZSTD);
	enum inspection_result result = INSPECTION_HAS_MORE;
	struct failure failure;
	size_t steps = 0;

	buffer_add_text(&text, costly[_i].start);
	fixture_repeat(&text, costly[_i].middle, 100000);
	buffer_add_text(&text, costly[_i].end);
	for (struct slice body = compressed(&arena, FORMAT_ZSTD, buffer_slice(&text));
	     result == INSPECTION_HAS_MORE; steps++)
		result = inspection_step(inspection, &body, true, &failure);
	ck_assert(result == INSPECTION_DONE);
	ck_assert_uint_gt(steps, buffer_length(&text) / 4096);
}

START_TEST(many_acts_are_weighed_in_steps_with_the_same_verdict)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(ROOM);
	const char *allowed = "{\"method\":\"tools/call\",\"params\":{\"name\":\"a\"}},";
	struct inspection *inspection = begin(MCP, PLAIN);
	struct intent *intent = &inspection->intent;
	struct target target = fixture_target(MCP);
	size_t before = (size_t)_i * INTENT_ACTS_FEW / 2;
	struct failure failure;

	buffer_add_text(&text, "[");
	fixture_repeat(&text, allowed, before);
	buffer_add_text(&text, "{\"method\":\"tools/call\",\"params\":{\"name\":\"b\"}},");
	fixture_repeat(&text, allowed, 3 * (size_t)INTENT_ACTS_FEW - before);
	buffer_add_text(&text, "{\"method\":\"ping\"}]");
	ck_assert(inspection_read(inspection, buffer_slice(&text), true, &failure) == PARSE_DONE);
	ck_assert_uint_eq(INTENT_ACTS_FEW + intent->weighed.count, intent->count);
	target.intent = intent;
	ck_assert_ptr_eq(policy_decide(policy->sandboxes, &target).act, &intent->acts[before]);
	intent->weighed = (struct weighed_acts){0};
	ck_assert_ptr_eq(policy_decide(policy->sandboxes, &target).act, &intent->acts[before]);
}

START_TEST(the_keys_of_open_objects_are_limited)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(ROOM);

	buffer_add_text(&text, "{\"closed\":{\"a\":0},\"open\":{\"a\":0");
	for (int i = 3; i < JSON_OPEN_KEYS_MAX + _i; i++) {
		buffer_add_text(&text, ",\"");
		buffer_add_decimal(&text, (uint64_t)i);
		buffer_add_text(&text, "\":0");
	}
	buffer_add_text(&text, "}}");
	ck_assert_str_eq(outcome_of(begin(MCP, PLAIN), buffer_slice(&text), NULL),
	                 _i ? "a JSON object and those around it have more than 262,144 keys"
	                    : "a JSON-RPC message has a method, a result or an error");
}

void unit_suite(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_set_timeout(tests, 60);
	unit_add_rows(tests, the_outcome_does_not_depend_on_cuts_or_coding, bodies);
	tcase_add_test(tests, stacked_inspectors_share_the_body_and_each_has_its_acts);
	tcase_add_test(tests, a_second_inspector_can_refuse_what_the_first_accepts);
	tcase_add_loop_test(tests, the_cleared_bytes_never_hold_a_whole_document, 0, PLAIN + 1);
	unit_add_rows(tests, a_small_compressed_body_is_read_in_many_steps, costly);
	tcase_add_loop_test(tests, many_acts_are_weighed_in_steps_with_the_same_verdict, 0, 7);
	tcase_add_loop_test(tests, the_keys_of_open_objects_are_limited, 0, 2);
}
