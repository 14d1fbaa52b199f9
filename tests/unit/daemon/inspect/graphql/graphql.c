#include "daemon/inspect/graphql/graphql.h"
#include "daemon/inspect/graphql/graphql_syntax.h"
#include "tests/unit/unit.h"

static const struct {
	const char *document, *acts; /* NULL if it is refused */
} documents[] = {
	{"{a}", "query;"},
	{"query Q($v: [T!] = [{a: 1}] @d) @d {mutation {merge}}", "query Q;"},
	{"mutation {a: b(x: \"} c\") {d {e} ... {f}} g} # h", "mutation b;mutation g;"},
	{"mutation {b(x: \"\"\" \\\"\"\" } \"\"\") c}", "mutation b;mutation c;"},
	{"mutation {... on M @d {... {a}} b {...F}} fragment F on T {c}", "mutation a;mutation b;"},
	{"mutation {...F} fragment F on M {a ...G} fragment G on M {...F b}", "mutation a;mutation b;"},
	{"{...F} fragment F on M {a} subscription {...F} mutation {...F}",
     "query;mutation a;subscription a;"},
	{"mutation {__typename}", "query;"},
	{"mutation {...F}", NULL},
	{"mutation {...F} fragment F on M {a} fragment F on M {b}", NULL},
	{"fragment F on M {a}", NULL},
	{"type T {a: Int}", NULL},
	{"Mutation {a}", NULL},
	{"{}", NULL},
	{"{a", NULL},
	{"{a}}", NULL},
	{"{a(x: 1b: 2)}", NULL},
	{"mutation {a(x: [-0, 1.5, 2e3, 1.0E-2, $v])}", "mutation a;"},
	{"mutation {a(x: \"\\\"\\\\\\/\\b\\f\\n\\r\\t \\u00e9 \\u{1F600}\")}", "mutation a;"},
	{"mutation {a(x: \"\\\") b(x: \\\"\")}", "mutation a;"},
	{"mutation {a(x: -)}", NULL},
	{"mutation {a(x: 01)}", NULL},
	{"mutation {a(x: 1.)}", NULL},
	{"mutation {a(x: 1.2.3)}", NULL},
	{"mutation {a(x: 1e+)}", NULL},
	{"mutation {a(x: $)}", NULL},
	{"mutation {a(x: {1})}", NULL},
	{"mutation {a(x: \"\\x\")}", NULL},
	{"mutation {a(x: \"\\u12\")}", NULL},
	{"mutation {a(x: \"\\u{}\")}", NULL},
	{"mutation {a(x: \"\\u{\") b(x: \"}\")}", NULL},
	{"mutation {a(x: \"\"\"b)}", NULL},
	{"mutation {a @}", NULL},
	{"mutation ($v: T = $w) {a}", NULL},
	{"{a} #\rmutation {b}", NULL},
	{"{a} #\xe2\x80\xa8mutation {b}", NULL},
	{"{a(x: \"\n\")}", NULL},
	{"{a(x: [\"\"\"b\"\"\"\"c\"])}", NULL},
	{"{a(x: \"\"\"\\\\\"\"\" \"\"\")}", NULL},
	{"{a(x: \"\xc0\xa2\")}", NULL},
};

static bool describe(struct slice document, struct buffer *out)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct intent intent = {.kind = INTENT_GRAPHQL};
	struct failure failure;

	if (!graphql_read(document, &intent, &arena, &failure))
		return false;
	for (size_t i = 0; i < intent.count; i++) {
		act_format(out, &intent.acts[i]);
		buffer_add_byte(out, ';');
	}
	return true;
}

START_TEST(every_root_field_is_found)
{
	SCOPED(buffer_release) struct buffer acts = buffer_growing(1024);

	ck_assert_int_eq(describe(slice_of(documents[_i].document), &acts), documents[_i].acts != NULL);
	assert_slice(buffer_slice(&acts), documents[_i].acts ? documents[_i].acts : "");
}

static const struct {
	const char *start, *open, *middle, *close, *end;
} nestings[] = {
	{"", "{a", "", "}", ""},
	{"{a(x:", "[", "", "]", ")}"},
	{"{a(x:", "{b:", "1", "}", ")}"},
	{"query($a:", "[", "T", "]", "){a}"},
};

START_TEST(depth_is_limited)
{
	for (int depth = GRAPHQL_DEPTH_MAX; depth <= GRAPHQL_DEPTH_MAX + 1; depth++) {
		SCOPED(buffer_release) struct buffer text = buffer_growing(1024);
		SCOPED(buffer_release) struct buffer acts = buffer_growing(1024);

		for (int i = 0; i < depth; i++)
			buffer_format(&text, "%s%s", i ? "" : nestings[_i].start, nestings[_i].open);
		for (int i = 0; i < depth; i++)
			buffer_format(&text, "%s%s", i ? "" : nestings[_i].middle, nestings[_i].close);
		buffer_add_text(&text, nestings[_i].end);
		ck_assert_int_eq(describe(buffer_slice(&text), &acts), depth == GRAPHQL_DEPTH_MAX);
	}
}

/* Each fragment spreads the next twice, so following every spread would never end. */
START_TEST(a_long_chain_of_fragments_is_followed_once)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(1 << 20);
	SCOPED(buffer_release) struct buffer acts = buffer_growing(1024);
	int last = GRAPHQL_DEFINITIONS_MAX - 2 + _i;

	buffer_format(&text, "mutation {...F0} fragment F%d on M {a}", last);
	for (int i = 0; i < last; i++)
		buffer_format(&text, "fragment F%d on M {...F%d ...F%d}", i, i + 1, i + 1);
	ck_assert_int_eq(describe(buffer_slice(&text), &acts), _i == 0);
	assert_slice(buffer_slice(&acts), _i ? "" : "mutation a;");
}

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, every_root_field_is_found, documents);
	unit_add_rows(tests, depth_is_limited, nestings);
	tcase_add_loop_test(tests, a_long_chain_of_fragments_is_followed_once, 0, 2);
}
