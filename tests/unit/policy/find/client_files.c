/* Tests reading a client's login file on this machine, and writing one for a sandbox. */
#include "policy/find/npmrc.h"
#include "policy/secrets/login.h"
#include "tests/unit/unit.h"

static const struct {
	const char *text, *token;
} settings[] = {
	{"token=a", "a"},
	{"token=a\r\nother=c\r\ntoken = b ; why\r\n", "b"},
	{"token=\"a#b\"\n", "a#b"},
	{"token=a\n[section]\ntoken=b\n", "a"},
	{"#token=a\ntokens=b\ntoken\n", ""},
};

START_TEST(npms_last_own_setting_holds)
{
	assert_slice(npmrc_get(slice_of(settings[_i].text), SLICE("token")), settings[_i].token);
}

static const struct {
	const char *text, *mirror, *written;
} files[] = {
	{"<a> <placeholder><placeholder> <place", NULL, "<a> PP <place"},
	{"//<mirror>:_authToken=<placeholder>", "https://m.test/n/", "//m.test/n/:_authToken=P"},
};

START_TEST(marks_are_filled_in)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(1024);
	const struct login_file file = {.text = slice_of(files[_i].text)};

	ck_assert(login_file_needs_mirror(&file) == (files[_i].mirror != NULL));
	login_file_write(&out, &file, SLICE("P"), files[_i].mirror);
	assert_slice(buffer_slice(&out), files[_i].written);
}

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, npms_last_own_setting_holds, settings);
	unit_add_rows(tests, marks_are_filled_in, files);
}
