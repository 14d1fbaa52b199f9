#include "tests/unit/policy/fixture.h"

#define VAULT(keys) "{vault: {url: 'https://v.example', path: kv/a" keys "}}"
#define OAUTH(keys) "{oauth: {url: 'https://o.example/t', client_id: c" keys "}}"
#define GITHUB(keys) "{github_app: {app: 1, installation: 2, key: {env: K}" keys "}}"
#define AT(url) "{vault: {path: kv/a, url: '" url "'}}"

static char *file_with(const char *first, const char *second)
{
	return memory_format("secrets: {A: {to: h, from: %s}, B: {to: h, from: %s}}\nsandboxes: {}",
	                     first, second);
}

static const struct {
	const char *source, *cause;
} mistakes[] = {
	{"{json: /a}", "one source"},
	{"{env: X, command: [a]}", "one source"},
	{"{command: gh auth token}", "no shell reads it"},
	{"{command: []}", "command is empty"},
	{"{command: [a, [b]]}", "plain values"},
	{"{command: [a], refresh: 999ms}", "at least 1s"},
	{"{command: [a], timeout: 11m}", "at most 10m"},
	{"{file: a, refresh: 1m}", "not env or file"},
	{"{file: a, expiry: /a}", "command only"},
	{"{file: $HOME/a}", "not expanded"},
	{"{file: a, json: token}", "JSON pointer"},
	{"{file: a, json: /a~}", "JSON pointer"},
	{"{vault: }", "vault needs \"url\""},
	{VAULT(", token: k3y"), "token does not belong in the file"},
	{VAULT(", token: {command: [a]}"), "unknown key"},
	{VAULT(", namespace: \"a\\r\\nb\""), "namespace takes letters"},
	{"{vault: {url: 'https://v.example', path: a/../b}}", "path takes letters"},
	{AT("http://v.example"), "needs https://"},
	{AT("http://10.0.0.1"), "needs https://"},
	{AT("http://localhost.example"), "needs https://"},
	{AT("https://user:k3y@v.example"), "no user"},
	{AT("tls://v.example"), "https://HOST"},
	{AT("https://v.example/?a"), "no query"},
	{OAUTH(""), "\"client_secret\", \"refresh_token\" or both"},
	{OAUTH(", client_secret: k3y"), "does not belong in the file"},
	{OAUTH(", client_secret: {env: S}, client_auth: jwt"), "basic or body"},
	{OAUTH(", refresh_token: {env: S}, parameters: {client_secret: k3y}"), "keymoat sets"},
	{"{json: /refresh_token, oauth: {url: 'https://o', client_id: c, refresh_token: {env: S}}}",
     "mints others"},
	{GITHUB(", repositories: []"), "repositories is empty"},
	{GITHUB(", repositories: [me/app]"), "without its owner"},
	{GITHUB(", permissions: {}"), "permissions is empty"},
	{GITHUB(", permissions: {contents: all}"), "read, write or admin"},
	{"{github_app: {app: 1, installation: me, key: {env: K}}}", "installation's number"},
	{"{google: {key: {file: a}}}", "google needs \"scopes\""},
};

START_TEST(a_mistake_is_named_and_no_secret_is_quoted)
{
	SCOPED(memory_release) char *text = file_with(mistakes[_i].source, "{env: B}");
	struct error error;

	ck_assert_ptr_null(fixture_try(slice_of(text), &error));
	ck_assert_msg(strstr(error.text, mistakes[_i].cause), "%s", error.text);
	ck_assert_ptr_null(strstr(error.text, "k3y"));
}
END_TEST

static const struct {
	const char *first, *second;
	bool shared;
} pairs[] = {
	{"{command: [a], json: /x}", "{command: [a], json: /y, refresh: 1m, timeout: 1s}", true},
	{"{command: [./a]}", "{command: [/etc/moat/a]}", true},
	{"{command: [a, b]}", "{command: [ab]}", false},
	{"{command: [a, '']}", "{command: [a]}", false},
	{VAULT(""), AT("https://v.example/"), true},
	{VAULT(""), VAULT(", token: {env: OTHER}"), false},
	{VAULT(""), VAULT(", namespace: n"), false},
	{AT("http://localhost:8200"), AT("http://[::1]:8200"), false},
	{OAUTH(", client_secret: {env: S}"), OAUTH(", refresh_token: {env: S}"), false},
	{GITHUB(", repositories: a"), GITHUB(""), false},
	{GITHUB(", permissions: {a: read}"), GITHUB(", permissions: {a: write}"), false},
};

START_TEST(only_the_same_fetch_is_shared)
{
	SCOPED(memory_release) char *text = file_with(pairs[_i].first, pairs[_i].second);
	SCOPED(policy_release) struct policy *policy = fixture_load(slice_of(text));

	ck_assert(slice_equal(policy->secrets[0].from.fetch->identity,
	                      policy->secrets[1].from.fetch->identity) == pairs[_i].shared);
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, a_mistake_is_named_and_no_secret_is_quoted, mistakes);
	unit_add_rows(tests, only_the_same_fetch_is_shared, pairs);
}
