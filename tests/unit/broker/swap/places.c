#include "broker/swap/foreign.h"
#include "broker/swap/swap.h"
#include "tests/unit/policy/fixture.h"

#define VALUE "a/b \"c\"+&"
#define IN_URL "a%2Fb%20%22c%22%2B%26"
#define IN_JSON "a/b \\\"c\\\"+&"
#define LONG_KEY "someone-elses-made-up-key"

#define ALL                                                                                        \
	"KEY: {to: a.test, in: [header:X-Key, query:key, path, form:key, json:/a/key, json:/b, "       \
	"websocket:/key]}"
#define PLAIN "KEY: {to: a.test}"
#define INJECT "KEY: {to: a.test/v1/**, inject: 'X-Key: <{}>'}"
#define OPENAI "OPENAI_API_KEY: {to: a.test}"
#define OFFER "Sec-WebSocket-Protocol:"

/* A request is its target, then "|NAME:VALUE" for each header, and last "|KIND=BODY". */
static const struct {
	const char *secret, *request;
	const char *sent; /* NULL if it is unchanged or refused */
	enum reason reason;
} calls[] = {
	{ALL, "/botPH/x?a=%41&key=PH&b", "/bot" IN_URL "/x?a=%41&key=" IN_URL "&b", REASON_NONE},
	{ALL, "/?k%65y=token+P%48", "/?k%65y=token%20" IN_URL, REASON_NONE},
	{ALL, "/?other=PH&KEY=PH", NULL, REASON_NONE},
	{ALL, "/|x-key:PH|form=a=PH&key=PH", "/|x-key:" VALUE "|form=a=PH&key=" IN_URL, REASON_NONE},
	{ALL, "/|json={\"b\":\"PH\", \"a\":{\"key\":\"PH\"},\"c\":\"PH\"}",
     "/|json={\"b\":\"" IN_JSON "\", \"a\":{\"key\":\"" IN_JSON "\"},\"c\":\"PH\"}", REASON_NONE},
	{ALL, "/|json={\"B\":\"PH\"}", NULL, REASON_NONE},
	{ALL, "/|json={\"b\":null,\"key\":\"PH\"}", NULL, REASON_NONE},
	{ALL, "/|json={\"b\":{\"note\":\"PH\"}}", NULL, REASON_FOREIGN_CREDENTIAL},
	{ALL, "/|json={\"b\":\"PH\",\"b\":\"PH\"}", NULL, REASON_MALFORMED},
	{ALL, "/|websocket={\"key\":\"PH\"}", "/|websocket={\"key\":\"" IN_JSON "\"}", REASON_NONE},
	{ALL, "/|websocket=PH", NULL, REASON_NONE},
	{ALL, "/PH/PH/PH/PH/PH/PH/PH/PH/PH", NULL, REASON_TOO_LARGE},

	{INJECT, "/v1/a|A:b", "/v1/a|A:b|X-Key:<" VALUE ">", REASON_NONE},
	{INJECT, "/v2", NULL, REASON_NONE},
	{INJECT, "/v1/a|X-Key:PH", "/v1/a|X-Key:" VALUE, REASON_NONE},
	{INJECT, "/v1/a|Authorization:PH", "/v1/a|Authorization:" VALUE, REASON_NONE},
	{INJECT, "/v1/a|X-Key:mine", NULL, REASON_FOREIGN_CREDENTIAL},

	{ALL, "/|X-Key:PH|x-key:PH", NULL, REASON_FOREIGN_CREDENTIAL},
	{ALL, "/|X-Key:PH|X_KEY:k", NULL, REASON_FOREIGN_CREDENTIAL},
	{ALL, "/?a=1;key=k", NULL, REASON_FOREIGN_CREDENTIAL},
	{ALL, "/?a;key=k", NULL, REASON_FOREIGN_CREDENTIAL},
	{ALL, "/?key[]=k", NULL, REASON_FOREIGN_CREDENTIAL},
	{ALL, "/|form=a&KEY=k", NULL, REASON_FOREIGN_CREDENTIAL},
	{ALL, "/|json={\"B\":\"k\"}", NULL, REASON_FOREIGN_CREDENTIAL},
	{ALL, "/?key=|X-Key:|Authorization:k", NULL, REASON_NONE},
	{PLAIN, "/|Authorization:Bearer", NULL, REASON_NONE},
	{PLAIN, "/|Authorization:Bearer PHx", NULL, REASON_FOREIGN_CREDENTIAL},
	{PLAIN, "/|Authorization:Basic dTpw", NULL, REASON_FOREIGN_CREDENTIAL},
	{PLAIN, "/|Authorization:Basic dTpw cA== PH", NULL, REASON_FOREIGN_CREDENTIAL},
	{PLAIN, "/|Authorization:Basic dTpwOlBI", NULL, REASON_FOREIGN_CREDENTIAL}, /* u:p:PH */
	{PLAIN, "/|Authorization:Basic PH", "/|Authorization:Basic " VALUE, REASON_NONE},
	{"KEY: {to: a.test, in: form:key}", "/?key=k", NULL, REASON_FOREIGN_CREDENTIAL},
	{"KEY: {to: a.test, in: form:key}", "/?a=1;key=k", NULL, REASON_FOREIGN_CREDENTIAL},
	{PLAIN, "/|Authorization:Bearer " LONG_KEY ", PH", NULL, REASON_FOREIGN_CREDENTIAL},
	{PLAIN, "/|Authorization:a.long.name@corp.example.test:PH",
     "/|Authorization:a.long.name@corp.example.test:" VALUE, REASON_NONE},
	{"KEY: {to: a.test, foreign: allow}", "/|Authorization:k", NULL, REASON_NONE},
	{"KEY: {to: b.test}", "/|Authorization:k", NULL, REASON_NONE},
	{"GEMINI_API_KEY: {to: a.test, in: header:X-Key}", "/?key=k", NULL, REASON_FOREIGN_CREDENTIAL},
	{"GEMINI_API_KEY: {to: a.test, in: header:X-Key}", "/?key=PH", NULL, REASON_NONE},

	{OPENAI, "/|" OFFER "realtime, openai-beta.realtime-v1", NULL, REASON_NONE},
	{OPENAI, "/|" OFFER "realtime, openai-insecure-api-key.PH",
     "/|" OFFER "realtime, openai-insecure-api-key." VALUE, REASON_NONE},
	{OPENAI, "/|" OFFER "realtime, openai-insecure-api-key.k", NULL, REASON_FOREIGN_CREDENTIAL},
	{OPENAI, "/|" OFFER LONG_KEY ".PH", NULL, REASON_FOREIGN_CREDENTIAL},
	{OPENAI, "/|Authorization:label.PH", NULL, REASON_FOREIGN_CREDENTIAL},
};

static const char *const body_marks[] = {
	[PLACE_FORM] = "form=", [PLACE_JSON] = "json=", [PLACE_WEBSOCKET] = "websocket="};

static struct parts parse_request(struct slice text, struct field *room)
{
	struct parts parts = {.fields = {room, 0}};
	struct slice piece;

	slice_cut(&text, '|', &piece);
	parts.path = slice_head(piece, slice_find(piece, SLICE("?")));
	parts.query = slice_skip(piece, parts.path.length);
	while (text.length) {
		for (enum place_kind kind = PLACE_FORM; kind <= PLACE_WEBSOCKET; kind++)
			if (slice_take_prefix(&text, slice_of(body_marks[kind]))) {
				parts.body_kind = kind;
				parts.body = text;
				return parts;
			}
		struct field *field = &room[parts.fields.count++];
		slice_cut(&text, '|', &field->value);
		slice_cut(&field->value, ':', &field->name);
	}
	return parts;
}

static void assert_request(const struct parts *parts, const char *expected)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(1000);

	buffer_add(&text, parts->path);
	buffer_add(&text, parts->query);
	for (size_t i = 0; i < parts->fields.count; i++)
		buffer_format(&text, "|%.*s:%.*s", SLICE_ARGS(parts->fields.items[i].name),
		              SLICE_ARGS(parts->fields.items[i].value));
	if (parts->body.length)
		buffer_format(&text, "|%s%.*s", body_marks[parts->body_kind], SLICE_ARGS(parts->body));
	assert_slice(buffer_slice(&text), expected);
}

static struct slice policy_text(const char *secret, struct arena *arena)
{
	return slice_of(
		arena_format(arena, "{secrets: {%s}, sandboxes: {a: {allow: a.test}}}", secret));
}

START_TEST(a_call_is_swapped_or_refused)
{
	SCOPED(arena_release) struct arena arena = {0};
	SCOPED(policy_release)
	struct policy *policy = fixture_load(policy_text(calls[_i].secret, &arena));
	SCOPED(secret_release) struct secret value = {0};
	struct secret_set secret_set = {&(struct held_secret){.spec = &policy->secrets[0],
	                                                      .placeholder = SLICE("PH"),
	                                                      .value = &value},
	                                1};
	struct field room[2];
	struct parts parts = parse_request(slice_of(calls[_i].request), room);
	struct target target = fixture_target(
		parts.body_kind == PLACE_WEBSOCKET ? "WS https://a.test/" : "GET https://a.test/");
	struct swap_plan plan = {0};

	secret_assign(&value, SLICE(VALUE));
	target.path = parts.path;
	struct permit permit = policy_decide(&policy->sandboxes[0], &target).permit;
	struct secret_set local = swap_local_secrets(&permit, &secret_set, &arena);
	enum reason reason = swap_plan(&permit, &secret_set, &parts, &arena, &plan);
	if (reason == REASON_NONE)
		reason = foreign_check(&local, &parts);
	ck_assert_int_eq(reason, calls[_i].reason);
	ck_assert(reason != REASON_NONE || swap_apply(&permit, &secret_set, &plan, &arena, &parts));
	assert_request(&parts, calls[_i].sent ? calls[_i].sent : calls[_i].request);
}

static const struct {
	const char *keys, *error;
} mistakes[] = {
	{"in: body", "a place is header:NAME"},
	{"in: 'query:'", "a place is"},
	{"in: 'path:x'", "a place is"},
	{"in: 'json:key'", "a place is"},
	{"in: 'websocket:/a~2'", "a place is"},
	{"in: 'header:Accept-Encoding'", "cannot go in Accept-Encoding"},
	{"inject: 'X-Key: none'", "with {} once"},
	{"inject: 'X-Key: {}{}'", "with {} once"},
	{"inject: 'Bearer {}'", "inject is a header"},
	{"inject: \"X-Key: {}\\r\\nA: b\"", "keymoat.yaml:1"},
	{"inject: [a]", "inject"},
	{"inject: 'Host: {}'", "cannot go in Host"},
	{"foreign: true", "foreign is allow or refuse"},
};

START_TEST(a_mistake_in_a_key_is_named)
{
	SCOPED(arena_release) struct arena arena = {0};
	const char *secret = arena_format(&arena, "KEY: {to: a.test, %s}", mistakes[_i].keys);

	fixture_expect_error(policy_text(secret, &arena), mistakes[_i].error);
}

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, a_call_is_swapped_or_refused, calls);
	unit_add_rows(tests, a_mistake_in_a_key_is_named, mistakes);
}
