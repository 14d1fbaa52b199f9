#include "tests/unit/policy/fixture.h"

static const struct {
	const char *text, *cause;
} bad_rules[] = {
	{" ", "it is empty"},
	{"GET", "needs a host"},
	{"GET,POST a.com", "is not a method"},
	{"a.com b.com", "is not a method"},
	{"CONNECT a.com", "inside a CONNECT"},
	{"trace a.com", "always refused"},
	{"a.com,b.com", "item of its own"},
	{"ftp://a.com", "scheme"},
	{"https://", "no host"},
	{"/path", "no host"},
	{"u:p@a.com", "password"},
	{"a.com:0", "port"},
	{"a.com:65536", "port"},
	{"a.com:*", "port"},
	{"::1", "brackets"},
	{".a.com", "names below"},
	{"*a.com", "whole labels"},
	{"a.*.com", "whole labels"},
	{"*.", "not a host"},
	{"*.1.2.3.4", "no names below"},
	{"127.1", "not a host"},
	{"10.0.0.0/8", "not a network"},
	{"a.com/?q=1", "queries"},
	{"a.com/#top", "fragments"},
	{"a.com/\x01", "control"},
	{"a.com\nb.com", "line break"},
	{"a.com/a/../b", "dot segment"},
	{"a.com//a", "doubled slash"},
	{"a.com/%00", "NUL"},
	{"a.com/a**", "whole segments"},
	{"a.com/***", "whole segments"},
	{"a.com/**/a/**/b", "only one"},
	{"GET tls://a.com", "no method or path"},
	{"tcp://a.com:1/x", "no method or path"},
	{"tcp://a.com", "needs a port"},
	{"tcp://*.a.com:1", "no wildcard"},
	{"tcp://*:1", "no wildcard"},
	{"\xef\xbc\x8a.a.com", "not a host"},
	{"a\xe2\x80\xae.com", "control"},
};

START_TEST(names_the_cause)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct rule rule;
	struct error error;

	ck_assert_msg(!rule_parse(slice_of(bad_rules[_i].text), RULE_ALLOW, &arena, &rule, &error),
	              "%s", bad_rules[_i].text);
	ck_assert_msg(strstr(error.text, bad_rules[_i].cause), "%s", error.text);
}
END_TEST

static const struct {
	const char *text;
	bool is_taken;
} grant_rules[] = {
	{"get Head a.com", true},  {"GET PURGE a.com", true}, {"ollama", true},
	{"no rule at all", false}, {"allow a.com", false},    {" GET\tOnly a.com", false},
	{"ftp://a.com", false},
};

START_TEST(a_grant_takes_no_stray_word_for_a_method)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct rule rule;
	struct error error;

	ck_assert(rule_parse_grant(slice_of(grant_rules[_i].text), &arena, &rule, &error) ==
	          grant_rules[_i].is_taken);
}
END_TEST

static const struct {
	const char *call, *rule;
} suggestions[] = {
	{"POST https://A.com./v1/items", "POST a.com/v1/items"},
	{"GET https://a.com", "GET a.com/"},
	{"GET http://a.com:8080/x/", "GET http://a.com:8080/x/"},
	{"GET https://[::1]:8443/8", "GET [::1]:8443/8"},
	{"GET https://a.com/**/a*", "GET a.com/%2A%2A/a%2A"},
	{"GET https://a.com/@s%2fn/$(x);\xff:", "GET a.com/@s%2fn/%24%28x%29%3B%FF%3A"},
	{"GET https://a.com/r/http:/b", "GET a.com/r/http:/b"},
	{"POST+delete https://a.com/x", "POST DELETE a.com/x"},
	{"POST+post https://a.com/x", "POST a.com/x"},
	{"https://a.com:8443", "a.com:8443"},
	{"https://get", "https://get"},
	{"tls://a.com", "tls://a.com"},
	{"tcp://a.com:22", "tcp://a.com:22"},
	{"GET https://a.com/a/../b", ""},
	{"get https://a.com/", ""},
	{"WS https://a.com/", "WS a.com/"},
	{"* https://a.com/", ""},
	{"GET+TRACE https://a.com/", ""},
};

START_TEST(suggests_the_narrowest_rule)
{
	SCOPED(buffer_release) struct buffer rule = buffer_growing(1000);
	struct target target = fixture_target(suggestions[_i].call);

	target_format_rule(&rule, &target);
	assert_slice(buffer_slice(&rule), suggestions[_i].rule);
}
END_TEST

enum {
	PATH_LENGTH = 5,
	PATHS_AT_ONCE = 256 /* each gets a sandbox in one policy, because loading is slow */
};

static void check_suggestions(char (*paths)[PATHS_AT_ONCE][PATH_LENGTH], size_t length)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(SIZE_MAX);
	struct target target = fixture_target("PUT https://a.com"), other = target;
	bool is_suggested[PATHS_AT_ONCE];

	buffer_add_text(&text, "sandboxes:\n");
	for (size_t i = 0; i < PATHS_AT_ONCE; i++) {
		target.path = slice_make((*paths)[i], length);
		buffer_format(&text, "  s%zu: {allow: [", i);
		size_t before = buffer_length(&text);
		target_format_rule(&text, &target);
		is_suggested[i] = buffer_length(&text) > before;
		buffer_add_text(&text, "]}\n");
	}

	SCOPED(policy_release) struct policy *policy = fixture_load(buffer_slice(&text));
	other.path = SLICE("/a/other");
	for (size_t i = 0; i < PATHS_AT_ONCE; i++) {
		SCOPED(memory_release) char *name = memory_format("s%zu", i);
		const struct sandbox *sandbox = policy_sandbox(policy, slice_of(name));
		struct target tried = target;

		tried.path = slice_make((*paths)[i], length);
		ck_assert_msg((policy_decide(sandbox, &tried).reason == REASON_NONE) == is_suggested[i],
		              "%.*s", SLICE_ARGS(tried.path));
		ck_assert(policy_decide(sandbox, &other).reason == REASON_NOT_ALLOWED);
		tried.method = SLICE("GET");
		ck_assert(policy_decide(sandbox, &tried).reason == REASON_NOT_ALLOWED);
	}
}

START_TEST(suggestions_load_and_allow_no_more)
{
	static const char alphabet[] = "/*%2a:. ";
	const size_t letters = strlen(alphabet);
	char paths[PATHS_AT_ONCE][PATH_LENGTH];

	for (size_t byte = 0; byte < PATHS_AT_ONCE; byte++)
		memcpy(paths[byte], (const char[]){'/', 'a', '/', (char)byte}, 4);
	check_suggestions(&paths, 4);
	for (size_t n = 0; n < letters * letters * letters * letters; n++) {
		char *path = paths[n % PATHS_AT_ONCE];
		path[0] = '/';
		for (size_t i = 1, rest = n; i < PATH_LENGTH; i++, rest /= letters)
			path[i] = alphabet[rest % letters];
		if ((n + 1) % PATHS_AT_ONCE == 0)
			check_suggestions(&paths, PATH_LENGTH);
	}
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, names_the_cause, bad_rules);
	unit_add_rows(tests, a_grant_takes_no_stray_word_for_a_method, grant_rules);
	unit_add_rows(tests, suggests_the_narrowest_rule, suggestions);
	tcase_add_test(tests, suggestions_load_and_allow_no_more);
}
