#include "base/os/file.h"
#include "base/text/spelling.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

START_TEST(writes_and_reads_files)
{
	char folder[] = "/tmp/keymoat-file-XXXXXX";
	struct error error;
	struct stat status;

	ck_assert(mkdtemp(folder) && chdir(folder) == 0);
	ck_assert(file_make_folders("a/b", 0700, &error) && file_make_folders("a/b/", 0700, &error));
	ck_assert(file_replace("a/f", SLICE("older"), 0644, &error));
	ck_assert(file_replace("a/f", SLICE("new"), 0600, &error));
	ck_assert(stat("a/f", &status) == 0 && (status.st_mode & 0777) == 0600);
	ck_assert(!file_replace("a/b", SLICE("x"), 0600, &error));
	ck_assert(!file_make_folders("a/f/c", 0700, &error));
	ck_assert(mkfifo("pipe", 0600) == 0);

	for (size_t limit = 2; limit <= 4; limit++) {
		SCOPED(buffer_release) struct buffer text = buffer_growing(limit);
		ck_assert(!file_read("pipe", &text, &error) && strstr(error.text, "not a regular file"));
		ck_assert(!file_read("none", &text, &error) && errno == ENOENT);
		ck_assert_int_eq(file_read("a/f", &text, &error), limit >= 3);
		assert_slice(buffer_slice(&text), limit >= 3 ? "new" : "");
	}
	/* These fail if a temporary file was left behind. */
	ck_assert(unlink("pipe") == 0 && unlink("a/f") == 0 && rmdir("a/b") == 0 && rmdir("a") == 0);
	ck_assert(chdir("/") == 0 && rmdir(folder) == 0);
}
END_TEST

START_TEST(composes_errors)
{
	struct error error;

	errno = ENOENT;
	ck_assert(!error_set_errno(&error, "cannot read %s", "f") &&
	          !error_prefix(&error, "line %d", 3));
	ck_assert_str_eq(error.text, "line 3: cannot read f: No such file or directory");
	ck_assert_int_eq(errno, ENOENT);
	error_write_prefix(&error, "%2000d", 1);
	ck_assert_uint_eq(strlen(error.text), sizeof error.text - 1);
}
END_TEST

START_TEST(a_notice_is_one_harmless_line)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(100);
	SCOPED(fd_close) int kept = dup(STDERR_FILENO);
	int ends[2];

	ck_assert(pipe(ends) == 0 && dup2(ends[1], STDERR_FILENO) >= 0);
	notice("a\n%s", "\x1b[2J");
	ck_assert(dup2(kept, STDERR_FILENO) >= 0);
	fd_close(&ends[1]);
	ck_assert(file_read_all(ends[0], &text));
	fd_close(&ends[0]);
	assert_slice(buffer_slice(&text), "keymoat: a\\x0a\\x1b[2J\n");
}
END_TEST

static const struct {
	const char *typed, *error;
} slips[] = {
	{"alow", "unknown key \"alow\"; did you mean \"allow\"?"},
	{"DNEY", "unknown key \"DNEY\"; did you mean \"deny\"?"},
	{"allowlist", "unknown key \"allowlist\"; did you mean \"allow\"?"},
	{"workers", "unknown key \"workers\""},
};

START_TEST(offers_the_nearest_name)
{
	struct spelling spelling = {.typed = slice_of(slips[_i].typed)};
	struct error error;

	spelling_offer(&spelling, "allow");
	spelling_offer(&spelling, "deny");
	spelling_write_error(&error, "key", &spelling);
	ck_assert_str_eq(error.text, slips[_i].error);
}
END_TEST

void unit_suite(TCase *tests)
{
	tcase_add_test(tests, writes_and_reads_files);
	tcase_add_test(tests, composes_errors);
	tcase_add_test(tests, a_notice_is_one_harmless_line);
	unit_add_rows(tests, offers_the_nearest_name, slips);
}
