#include "policy/dotenv/redact.h"

#include "tests/unit/unit.h"

#define RANDOM "q7Rk2ZpX9vLm4TnB8cWy3HsD"

/* A text, and the same with * for each secret. NULL stands for a text that stays as it is. */
static const struct {
	enum redact_format format;
	const char *text, *shown;
} cases[] = {
	{REDACT_DOTENV, .text = "export API_KEY = 'a b' # ours\r\nPORT=80",
     "export API_KEY = '*' # ours\r\nPORT=80"},
	{REDACT_DOTENV, .text = "DB_PASS=a#b #c", "DB_PASS=* #c"},
	{REDACT_DOTENV, .text = "PGPASSWORD=1234\nclientSecret: x", "PGPASSWORD=*\nclientSecret: *"},
	{REDACT_DOTENV, .text = "A=\"-----BEGIN PRIVATE KEY-----\nab\n\"\nB=c", "A=\"*\"\nB=c"},
	{REDACT_DOTENV, .text = "MAILER=SG.short." RANDOM, "MAILER=*"},
	{REDACT_DOTENV, .text = "A=00000000000000000000aaaaaaaaaaaa", "A=*"},
	{REDACT_DOTENV, .text = "DB=postgres://app:p@s/s@db:5432/shop",
     "DB=postgres://app:*@db:5432/shop"},
	{REDACT_DOTENV, .text = "DB=mysql://app:p/w@db/shop?a=b@c", "DB=mysql://app:*@db/shop?a=b@c"},
	{REDACT_DOTENV, .text = "R=redis://:a@one,redis://:b@two", "R=redis://:*@one,redis://:*@two"},
	{REDACT_DOTENV, .text = "DSN=app:pw@tcp(db:3306)/shop", "DSN=app:*@tcp(db:3306)/shop"},
	{REDACT_DOTENV, .text = "DSN=https://" RANDOM "@a.example/1", "DSN=https://*@a.example/1"},
	{REDACT_DOTENV, .text = "HOOK_URL=https://a.example/T1/" RANDOM,
     "HOOK_URL=https://a.example/T1/*"},
	{REDACT_DOTENV, .text = "U=https://a.example/?api_key=k&b=c",
     "U=https://a.example/?api_key=*&b=c"},
	{REDACT_DOTENV, .text = "C=Server=db;Password=pw;Pooling=true",
     "C=Server=db;Password=*;Pooling=true"},
	{REDACT_DOTENV, .text = "J=\"{\\\"token\\\": \\\"a b\\\"}\"",
     "J=\"{\\\"token\\\": \\\"*\\\"}\""},
	{REDACT_DOTENV, .text = "# OLD_KEY=a b\n# was " RANDOM, "# OLD_KEY=*\n# was *"},
	{REDACT_DOTENV, .text = "#DB=postgres://a:b@c\n# password: x",
     "#DB=postgres://a:*@c\n# password: *"},
	{REDACT_DOTENV, .text = "MAX_TOKENS=4096\nTOKEN_URL=https://a.example:8443/@me\nUSE_AUTH=true"},
	{REDACT_DOTENV, .text = "API_KEY=\nTOKEN=${OTHER}\nDB=postgres://app:${DB_PASS}@db\nPASSED_ON"},
	{REDACT_DOTENV,
     .text = "TLS_KEY=./certs/a.pem\nCLIENT_ID=" RANDOM "\nDIR='C:\\'\nMAIL=a@b.example"},
	{REDACT_DOTENV, .text = "A=claude-3-5-sonnet-20241022\n# API key: ask the team for one"},
	{REDACT_DOTENV, .text = "HOOK=/home/a1b2c3d4/builds/e5f6/check.sh"},
	{REDACT_NPMRC, .text = "//r.example/:_authToken=t ; ours\r\n",
     "//r.example/:_authToken=* ; ours\r\n"},
	{REDACT_NPMRC, .text = "_auth=\"YTpi\"\n;//r/:_password=cA", "_auth=\"*\"\n;//r/:_password=*"},
	{REDACT_NPMRC, .text = "registry=https://a:b@r.example/", "registry=https://a:*@r.example/"},
	{REDACT_NPMRC, .text = "//r.example/:_authToken=${NPM_TOKEN}\nalways-auth=true"},
	{REDACT_GIT_CONFIG, .text = "\turl = https://me:t@g.example/a",
     "\turl = https://me:*@g.example/a"},
	{REDACT_GIT_CONFIG, .text = "[url \"https://" RANDOM "@g.example/\"]",
     "[url \"https://*@g.example/\"]"},
	{REDACT_GIT_CONFIG,
     .text = "\textraheader = Authorization: basic YQ==", "\textraheader = Authorization: *"},
	{REDACT_GIT_CONFIG, .text = "url = ssh://git@g.example:22/a\nurl = https://me@g.example/a"},
};

static const char *const invalid[] = {
	"A=1\nB=\"open", "A=1\nB='a' b", "A=1\nif true; then",
	"A=1\n=b",       "A=1\nword",    ("A=1\n" RANDOM "=="),
};

static struct found_secret *find(enum redact_format format, const char *text, struct arena *arena)
{
	struct found_secret *secrets;
	struct error error;

	ck_assert(
		redact_find(format, slice_of(text), &(struct redact_names){0}, arena, &secrets, &error));
	return secrets;
}

START_TEST(only_secrets_are_replaced)
{
	SCOPED(arena_release) struct arena arena = {0};
	SCOPED(buffer_release) struct buffer shown = buffer_growing(1000);
	struct found_secret *secrets = find(cases[_i].format, cases[_i].text, &arena);

	for (struct found_secret *secret = secrets; secret; secret = secret->next)
		secret->placeholder = SLICE("*");
	redact_write(&shown, slice_of(cases[_i].text), secrets);
	ck_assert_str_eq(buffer_text(&shown), cases[_i].shown ? cases[_i].shown : cases[_i].text);
}
END_TEST

START_TEST(an_invalid_line_is_named)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct found_secret *secrets;
	struct error error;

	ck_assert(!redact_find(REDACT_DOTENV, slice_of(invalid[_i]), &(struct redact_names){0}, &arena,
	                       &secrets, &error));
	ck_assert_str_eq(error.text, "is not in dotenv's syntax at line 2");
}
END_TEST

START_TEST(a_token_goes_only_to_the_address_beside_it)
{
	SCOPED(arena_release) struct arena arena = {0};
	const struct found_secret *git =
		find(REDACT_GIT_CONFIG, "url = https://a:b%21@g.example/r", &arena);

	ck_assert_str_eq(git->to, "https://g.example/r/**");
	ck_assert(slice_equal(git->value, SLICE("b!")));
	ck_assert_str_ne(git->digest,
	                 find(REDACT_GIT_CONFIG, "url = https://a:b!@h.example/r", &arena)->digest);
	ck_assert_ptr_null(find(REDACT_GIT_CONFIG, "url = http://a:b@g.example/r", &arena)->to);
	ck_assert_ptr_null(find(REDACT_NPMRC, "//*.example/:_authToken=t", &arena)->to);
	ck_assert_str_eq(find(REDACT_NPMRC, "//r.example:8443/n/:_authToken=t", &arena)->to,
	                 "GET HEAD https://r.example:8443/n/**");
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, only_secrets_are_replaced, cases);
	unit_add_rows(tests, an_invalid_line_is_named, invalid);
	tcase_add_test(tests, a_token_goes_only_to_the_address_beside_it);
}
