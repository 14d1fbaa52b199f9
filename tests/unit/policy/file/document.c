#include "tests/unit/policy/fixture.h"

#include "policy/file/document.h"

static void expect_one_rule(struct slice text)
{
	SCOPED(policy_release) struct policy *policy = fixture_load(text);
	const struct sandbox *sandbox = policy_sandbox(policy, SLICE("a"));

	ck_assert(fixture_reason(sandbox, "GET https://h/") == REASON_NONE);
	ck_assert(fixture_reason(sandbox, "GET https://x/") == REASON_NOT_ALLOWED);
}

static const char *const spellings[] = {
	"sandboxes:\r\n  a:\r\n    allow:\r\n    - h\r\n",
	"\xef\xbb\xbfsandboxes:\n  a: {allow: h}\nworkers: 1",
	"# note\n---\nsandboxes: {a: {allow: [h,]}}\n...\n",
	"{\"sandboxes\": {\"a\": {\"allow\": [\"h\"], \"deny\": null}}}",
	"sandboxes:\n  a:\n    allow: >\n      GET\n      h\n",
	"sandboxes: {b: {allow: &r [!!str h]}, a: {allow: *r}}",
	"sandboxes: {b: &b {allow: h}, a: {<<: *b}}",
	"sandboxes: {b: &b {allow: x}, a: {allow: h, <<: *b}}",
	"sandboxes: {b: &b {allow: h}, c: &c {allow: x}, a: {<<: [*b, *c]}}",
};

START_TEST(reads_every_spelling)
{
	expect_one_rule(slice_of(spellings[_i]));
}
END_TEST

START_TEST(reads_utf16)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(1000);
	bool is_little = _i & 1, has_mark = _i & 2;

	if (has_mark)
		buffer_add_number(&text, is_little ? 0xfffe : 0xfeff, 2);
	for (const char *c = spellings[0]; *c; c++)
		buffer_add_number(&text, (uint64_t)*c << (is_little ? 8 : 0), 2);
	expect_one_rule(buffer_slice(&text));
}
END_TEST

static const struct {
	struct slice text;
	const char *error;
} mistakes[] = {
	{SLICE_INIT("a: 1\nb: 2\n'a': 3"), ":3: the key \"a\" is repeated; it is on line 1"},
	{SLICE_INIT("a: {<<: {}, <<: {}}"), "repeated"},
	{SLICE_INIT("sandboxes:\n---\nsandboxes:"), ":2: a second document"},
	{SLICE_INIT("a: 1\nb: \0"), ":2: this is not text"},
	{SLICE_INIT("a: 1\n\n# caf\xe9 noir"), ":3: this is not text"},
	{SLICE_INIT("a: \"h\\0x\""), "NUL"},
	{SLICE_INIT("a:\n- *.example.com"), "put it in quotes"},
	{SLICE_INIT("a: [*]"), "put it in quotes"},
	{SLICE_INIT("a: [::1]:53"), "put it in quotes"},
	{SLICE_INIT("a:\n\tb: 1"), "not tabs"},
	{SLICE_INIT("a: [b,\nc\nd: {"), "from line"},
	{SLICE_INIT("```yaml\na: 1"), "Markdown fence"},
	{SLICE_INIT("a:\xc2\xa0x\nb: y"), "no-break space"},
	{SLICE_INIT("a: &x [*x]"), "no anchor &x"},
	{SLICE_INIT("a: {<<: b}"), "<< takes a map"},
	{SLICE_INIT("[a]: b"), "a key must be plain text"},
	{SLICE_INIT("a: !env B"), "the tag !env"},
};

START_TEST(names_each_mistake)
{
	fixture_expect_error(mistakes[_i].text, mistakes[_i].error);
}
END_TEST

static void expect_parse(const struct buffer *text, bool fits, const char *cause)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct error error = {0};

	ck_assert_int_eq(document_parse(buffer_slice(text), "f", &arena, &error) != NULL, fits);
	ck_assert_msg(fits || strstr(error.text, cause), "%s", error.text);
}

START_TEST(limits_depth_also_through_aliases)
{
	SCOPED(buffer_release)
	struct buffer plain = buffer_growing(1000), aliased = buffer_growing(1000);
	size_t depth = DOCUMENT_DEPTH_MAX - 1 + (size_t)_i;

	fixture_repeat(&plain, "[", depth);
	fixture_repeat(&plain, "]", depth);
	expect_parse(&plain, _i < 2, "32 levels");
	buffer_add_text(&aliased, "- &a [[x]]\n- ");
	fixture_repeat(&aliased, "- ", depth - 3);
	buffer_add_text(&aliased, "*a");
	expect_parse(&aliased, _i < 2, "32 levels");
}
END_TEST

START_TEST(limits_nodes)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(POLICY_FILE_MAX);

	fixture_repeat(&text, "-\n", DOCUMENT_NODES_MAX - 1 + (size_t)_i);
	expect_parse(&text, _i == 0, "keys and values");
}
END_TEST

START_TEST(refuses_an_alias_bomb)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(10000);

	buffer_add_text(&text, "- &a0 x\n");
	for (int i = 0; i < 25; i++) {
		buffer_format(&text, "- &a%d [*a%d, *a%d, *a%d, *a%d]\n", i + 1, i, i, i, i);
		expect_parse(&text, i < 11, "aliases expand");
	}
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, reads_every_spelling, spellings);
	tcase_add_loop_test(tests, reads_utf16, 0, 4);
	unit_add_rows(tests, names_each_mistake, mistakes);
	tcase_add_loop_test(tests, limits_depth_also_through_aliases, 0, 3);
	tcase_add_loop_test(tests, limits_nodes, 0, 2);
	tcase_add_test(tests, refuses_an_alias_bomb);
}
