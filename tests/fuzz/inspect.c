#include "tests/fuzz/inspect.h"

#include "daemon/wire/http/refusal.h"
#include "daemon/wire/http/request.h"
#include "daemon/wire/http1/http1_head.h"
#include "policy/decide/decide.h"
#include "tests/fuzz/fuzz.h"

static const char policy_text[] =
	"sandboxes:\n"
	"  a:\n"
	"    use: [anthropic, gemini, openai]\n"
	"    git: [{repo: a.test/acme/*, push: ['ok/**']}]\n"
	"    graphql:\n"
	"      - {endpoint: a.test/graphql, mutations: ['ok*']}\n"
	"      - {endpoint: a.test/q, mutations: '*', arguments: &a {ok: {/to: 'ok*', /a/b: ok}}}\n"
	"    mcp:\n"
	"      - {endpoint: a.test/mcp, tools: ['ok*']}\n"
	"      - {endpoint: a.test/tools, tools: '*', arguments: *a}\n"
	"    allow: [a.test]\n"
	"    models: ['ok*']\n"
	"    require:\n"
	"      - {call: a.test/json, values: {'json:/to': 'ok*'}}\n"
	"      - {call: a.test/form, values: {'form:to': 'ok*', 'header:To': ok}}\n"
	"      - {call: a.test/query, values: {'query:to': 'ok*'}}\n";

static const struct sandbox *the_sandbox(void)
{
	static struct policy *policy;
	struct error error;

	if (!policy && !(policy = fuzz_load(slice_of(policy_text), &error)))
		fuzz_fail(__FILE__, __LINE__, error.text);
	return &policy->sandboxes[0];
}

struct inspection *inspect_begin(enum intent_kind kind, struct slice head)
{
	static const struct origin tunnel = {SCHEME_HTTPS, {"a.test", 6, {0}}, 443};
	struct inspection *inspection = ARENA_NEW(&fuzz_arena, struct inspection, 1);
	struct message *request = ARENA_NEW(&fuzz_arena, struct message, 1);
	struct target *target = ARENA_NEW(&fuzz_arena, struct target, 1);
	struct http1_scan scan = {0};
	struct http1_terms terms = {0};
	struct failure failure;

	if (!http1_scan(&scan, HTTP1_REQUEST, head, &failure) || !scan.done ||
	    !http1_parse_request((struct http1_text){head, scan.lines, &fuzz_arena}, request, &terms,
	                         &failure) ||
	    slice_equal(request->method, SLICE("CONNECT")) ||
	    !request_target(request, request->scheme.length ? NULL : &tunnel, target, &failure))
		return NULL;

	struct verdict verdict = policy_decide(the_sandbox(), target);
	if (!verdict_allows(&verdict) || !verdict.binding || verdict.binding->kind != kind)
		return NULL;
	*inspection =
		(struct inspection){.kind = kind, .sandbox = the_sandbox(), request, target, &fuzz_arena};
	return inspection;
}

static enum progress read_body(struct inspection *inspection, struct slice body, bool in_pieces)
{
	struct failure failure = {0};
	enum progress progress;
	size_t length = 0;

	if (inspection->request->body == BODY_NONE)
		body = SLICE("");
	do {
		progress = inspection_read(inspection, fuzz_copy(slice_head(body, length)),
		                           length == body.length, &failure);
		REQUIRE(progress != PARSE_INCOMPLETE || length < body.length);
		length += fuzz_arrival(body.length - length, in_pieces);
	} while (progress == PARSE_INCOMPLETE);
	inspection_release(inspection);
	REQUIRE(progress == PARSE_DONE || failure.cause);
	return progress;
}

bool inspect_same_acts(const struct intent *a, const struct intent *b)
{
	bool same = a->count == b->count;

	for (size_t i = 0; same && i < a->count; i++)
		same = a->acts[i].kind == b->acts[i].kind && slice_equal(a->acts[i].name, b->acts[i].name);
	return same;
}

static void check_detail(const struct intent *intent)
{
	struct buffer *detail = fuzz_buffer();
	struct intent again = {0};

	intent_write_detail(detail, intent, NULL);
	if (intent->count)
		REQUIRE(intent_read_detail(buffer_slice(detail), &fuzz_arena, &again) &&
		        again.kind == intent->kind);
}

static void check_refusal(struct inspection *inspection)
{
	const struct inspector *inspector = inspection_inspector(inspection);
	struct inspection_refusal inspection_refusal = {
		.reason = inspector_spec(inspection->kind)->reason, .id = "1"};
	struct refusal refusal = {
		.failure.reason = inspection_refusal.reason, .sandbox = "a", inspection->target, .id = "1"};

	inspection_refusal.answer = refusal_compose(&refusal, &fuzz_arena);
	if (inspector->reword)
		inspector->reword(inspection, &inspection_refusal);
	REQUIRE(inspection_refusal.answer.response.length == inspection_refusal.answer.body.length);
}

struct inspection *inspect_request(enum intent_kind kind, struct slice input)
{
	struct slice head = slice_head(input, slice_find(input, SLICE("\r\n\r\n")) + 4);
	struct slice body = slice_skip(input, head.length);
	struct inspection *whole = inspect_begin(kind, head), *pieced = inspect_begin(kind, head);

	if (!whole)
		return NULL;
	bool is_read = read_body(whole, body, false) == PARSE_DONE;
	bool is_read_in_pieces = read_body(pieced, body, true) == PARSE_DONE;
	/* An inspector may finish before the damaged part of a compressed body arrives. */
	REQUIRE(is_read == is_read_in_pieces ||
	        fields_find(&whole->request->fields, SLICE("content-encoding")));
	check_refusal(whole);
	if (!is_read || !is_read_in_pieces)
		return NULL;
	REQUIRE(inspect_same_acts(&whole->intent, &pieced->intent));
	check_detail(&whole->intent);
	return whole;
}
