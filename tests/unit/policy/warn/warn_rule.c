#include "tests/unit/policy/fixture.h"

#include "policy/file/overlay.h"
#include "policy/warn/warn_rule.h"

#define SANDBOX(keys) "sandboxes: {a: {" keys "}}"
#define UPSTREAM(keys) "upstream: {" keys "}\n"
#define SENT_TO(rule) "secrets: {K: {to: '" rule "'}}\n" SANDBOX("secrets: K")

struct row {
	const char *text;
	const char *warning; /* part of the one expected warning, or NULL for none */
};

static const struct row files[] = {
	{SANDBOX("deny: 'DELETE https://h.x/'"), "write \"DELETE https://h.x/**\""},
	{SANDBOX("deny: 'https://h.x/a/b/'"),
     "keymoat.yaml:1 \"https://h.x/a/b/\" covers only the path /a/b/;"},
	{SANDBOX("ask: h.x/a/"), "write \"h.x/a/**\""},
	{SANDBOX("allow: GET h.x/*/"), "write \"GET h.x/*/**\""},
	{SENT_TO("h.x/v1/"), "write \"h.x/v1/**\""},
	{SANDBOX("allow: h.x/a/**/"), "write \"h.x/a/**\""},
	{SANDBOX("deny: h.x/a/**/"), NULL},
	{SANDBOX("allow: ['https://h.x/', h.x/a], deny: 'https://b.x/'"), NULL},
	{SANDBOX("use: pypi-write, graphql: 'h.x/'"), NULL},
	{"sandboxes: {a: {deny: h.x/a/}, b: {extends: a}, c: {extends: a}}", "h.x/a/**"},

	{SANDBOX("allow: github"), "write `use: [github]`"},
	{SANDBOX("allow: GitHub-write"), "write `use: [github-write]`"},
	{SANDBOX("allow: github/acme/**"), "`keymoat services github`"},
	{SANDBOX("deny: github-write"), "`keymoat services github`"},
	{SANDBOX("ask: pypi"), "`keymoat services pypi`"},
	{SENT_TO("github"), "`keymoat services github`"},
	{UPSTREAM("private: {'*': 10.0.0.0/8}") SANDBOX("allow: gitlab"), "use: [gitlab]"},
	{UPSTREAM("hosts: {gitlab: 10.0.0.1}") SANDBOX("allow: gitlab"), NULL},
	{UPSTREAM("private: {gitlab: 10.0.0.0/8}") SANDBOX("allow: gitlab"), NULL},

	{SANDBOX("allow: gihtub"), "no dot"},
	{SANDBOX("deny: example"), "no dot"},
	{SANDBOX("git: forge/a/b"), "no dot"},
	{SANDBOX("use: npm@mirror"), "\"npm@mirror\" names a host with no dot"},
	{SANDBOX("allow: ['*.internal', '[fd00::1]', '*'], use: npm@mirror.x"), NULL},
	{UPSTREAM("hosts: {db: 10.0.0.1}") SANDBOX("allow: 'tcp://db:5432'"), NULL},
	{UPSTREAM("proxy: 'http://10.0.0.1:3128'") SANDBOX("allow: wiki"), NULL},

	{SANDBOX("allow: [-h.x]"), "write \"h.x\" (in a list, put a space after the hyphen), or to"},
	{"sandboxes:\n a:\n  deny:\n   -h.x/a/**", "write \"h.x/a/**\""},
	{SANDBOX("allow: [-github]"), "hyphen"},
	{SANDBOX("allow: [a-.h.x, a.-h.x]"), NULL},

	{SANDBOX("allow: 'tcp://localhost:5432'"), "write \"tcp://host.internal:5432\""},
	{UPSTREAM("hosts: {localhost: 127.0.0.1}") SANDBOX("allow: localhost"), NULL},
	{SANDBOX("allow: ['tcp://127.0.0.1:5432', '[::1]'], deny: [localhost, 0.0.0.0]"), NULL},
};

/* The value of `keymoat run --allow`. */
static const struct row flags[] = {
	{"pypi", "--allow \"pypi\" names a host called pypi, not the service; write `--use pypi`"},
	{"tcp://localhost:5432", "write \"tcp://host.internal:5432\""},
	{"tcp://127.0.0.2:5432", "{host.internal: \"127.0.0.2\"}"},
	{"tcp://[::1]:5432",
     "\"tcp://host.internal:5432\", and put `upstream: {hosts: {host.internal: \"::1\"}}`"},
	{"GET  HEAD http://App.Localhost.:3000/@a/**",
     "write \"GET  HEAD http://host.internal:3000/@a/**\""},
	{"*.localhost", "write \"host.internal\""},
	{"tcp://0.0.0.0:5432", "never dialled"},
	{"tcp://10.0.0.1:5432", NULL},
	{"localhost.x", NULL},
};

static void collect(const char *source, const char *message, void *context)
{
	buffer_format(context, "%s %s\n", source, message);
}

static void expect_warning(const struct policy *policy, const char *warning)
{
	SCOPED(buffer_release) struct buffer warnings = buffer_growing(10000);

	policy_warn_rules(policy, collect, &warnings);

	const char *text = buffer_text(&warnings);
	if (warning)
		ck_assert_msg(strstr(text, warning) && !strchr(text, '\n')[1], "got \"%s\"", text);
	else
		ck_assert_str_eq(text, "");
}

START_TEST(warns_of_a_rule_in_the_file)
{
	SCOPED(policy_release) struct policy *policy = fixture_load(slice_of(files[_i].text));

	expect_warning(policy, files[_i].warning);
}
END_TEST

/* The file's own sandbox is not run, so its mistake is not reported. */
START_TEST(warns_of_a_flag)
{
	SCOPED(buffer_release) struct buffer overlay = buffer_growing(1000);
	struct policy_input input = {.path = SLICE(FIXTURE_PATH), .text = SLICE(SENT_TO("github"))};
	struct error error;

	overlay_add(&overlay, OVERLAY_NEW_SANDBOX, SLICE("new"));
	overlay_add(&overlay, OVERLAY_ALLOW, slice_of(flags[_i].text));
	input.overlay = buffer_slice(&overlay);

	SCOPED(policy_release) struct policy *policy = policy_load(&input, &error);
	ck_assert_msg(policy, "%s", error.text);
	expect_warning(policy, flags[_i].warning);
}
END_TEST

START_TEST(a_service_with_a_host_is_no_rule)
{
	fixture_expect_error(SLICE(SANDBOX("allow: npm@mirror.x")), "SERVICE@HOST belongs in `use`");
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, warns_of_a_rule_in_the_file, files);
	unit_add_rows(tests, warns_of_a_flag, flags);
	tcase_add_test(tests, a_service_with_a_host_is_no_rule);
}
