#include "tests/unit/policy/fixture.h"

#include "policy/warn/warn.h"

#define SHARED "listen: {proxy: '0.0.0.0:1'}\n"
#define SANDBOX(keys) SHARED "sandboxes: {a: {" keys "}}"
#define HELD(to, keys) "secrets: {K: {to: " to "}}\n" SANDBOX("secrets: K, " keys)

/* Each file has this one warning, or none. */
static const struct {
	const char *text, *warning;
} files[] = {
	{SANDBOX("allow: ['*.example.com', '*.internal', PROPFIND h.x]"), NULL},
	{SANDBOX("allow: GET *"), "keymoat.yaml:2 \"GET *\" allows every public name"},
	{SANDBOX("allow: '*.co.uk'"), "public suffix"},
	{SANDBOX("allow: '*.github.io'"), "public suffix"},
	{SANDBOX("allow: h.x, deny: '*.com'"), NULL},
	{SANDBOX("allow: 0.0.0.0"), "never dialled"},
	{SANDBOX("allow: h.x, deny: DELTE h.x"), "DELTE"},
	{SANDBOX("allow: h.x, deny: h.x/admin/*"), "one level only"},
	{SANDBOX("allow: 'h.x:80'"), "write http://"},
	{SANDBOX("allow: a.h.x, deny: '*.h.x'"), "denies all of it"},
	{SANDBOX("allow: GET h.x/a/b, deny: GET PUT h.x/a/**"), "denies all of it"},
	{SANDBOX("allow: [h.x/ab, GET PUT h.x/b, '*.h.x'], deny: [h.x/a/**, GET h.x/b, a.h.x]"), NULL},
	{SANDBOX(""), "sandbox a allows nothing"},
	{SANDBOX("allow: h.x, listen: {proxy: '10.0.0.1:2'}"), "acts as sandbox a"},
	{SANDBOX("allow: h.x, listen: {proxy: ['127.0.0.1:2', 'unix:s']}"), NULL},
	{SHARED "sandboxes: {a: {deny: b.x}, b: {extends: a, allow: h.x}}", NULL},
	{SHARED "sandboxes: {a: {allow: '*'}, b: {extends: a}, c: {extends: a}}", "every public name"},
	{SHARED "sandboxes:", "no sandbox"},
	{"sandboxes: {a: {allow: h.x}}", NULL},
	{"sandboxes: {a: {allow: h.x, source: 10.0.0.2}}", "no listener"},
	{"listen: {metrics: '127.0.0.1:2'}\nsandboxes: {a: {allow: h.x}}", "no listener"},
	{"listen: [{proxy: 'unix:s'}, {metrics: '0.0.0.0:2'}]\nsandboxes: {a: {allow: h.x}}",
     "metrics"},
	{"upstream: {private: {'*': 10.0.0.0/8}}\n" SANDBOX("allow: h.x"), "upstream.private"},
	{"secrets: {K: {to: h.x}}\n" SANDBOX("allow: h.x"), "no sandbox holds the secret K"},
	{HELD("GET a.h.x/v2/**", "allow: '*.h.x/v2/x'"), NULL},
	{HELD("'http://h.x'", "allow: 'http://h.x'"), "unencrypted"},
	{HELD("'*.h.x'", "allow: a.h.x"), "wildcard"},
	{HELD("h.x, in: []", "allow: h.x"), "never swapped"},
	{HELD("h.x", "allow: [b.x, 'h.x:8443']"), "is allowed no call"},
	{HELD("GET h.x", "allow: PUT h.x"), "is allowed no call"},
	{HELD("h.x/a/**", "allow: h.x/b/**"), "is allowed no call"},
	{HELD("a.h.x", "allow: '*.h.x', deny: a.h.x"), "is allowed no call"},
};

static void collect(const char *source, const char *message, void *context)
{
	buffer_format(context, "%s %s\n", source ? source : "-", message);
}

START_TEST(warns_once)
{
	SCOPED(policy_release) struct policy *policy = fixture_load(slice_of(files[_i].text));
	SCOPED(buffer_release) struct buffer warnings = buffer_growing(10000);

	policy_warn(policy, collect, &warnings);

	const char *text = buffer_text(&warnings);
	if (files[_i].warning)
		ck_assert_msg(strstr(text, files[_i].warning) && !strchr(text, '\n')[1], "got \"%s\"",
		              text);
	else
		ck_assert_str_eq(text, "");
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, warns_once, files);
}
