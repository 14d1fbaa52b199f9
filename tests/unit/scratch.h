/* A folder for each test, which is its working folder and is removed after it. */
#pragma once

#include "base/memory.h"
#include "base/os/file.h"
#include "tests/unit/unit.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char *scratch_root;

static inline int scratch_remove(const char *path, const struct stat *status, int type,
                                 struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

static inline void scratch_make_root(void)
{
	const char *parent = getenv("TMPDIR");

	scratch_root = memory_format("%s/keymoat-unit-XXXXXX", parent ? parent : "/tmp");
	ck_assert_ptr_nonnull(mkdtemp(scratch_root));
}

static inline void scratch_remove_root(void)
{
	ck_assert_int_eq(nftw(scratch_root, scratch_remove, 16, FTW_DEPTH | FTW_PHYS), 0);
	free(scratch_root);
}

static inline void scratch_enter(void)
{
	SCOPED(memory_release) char *folder = memory_format("%s/XXXXXX", scratch_root);

	ck_assert_ptr_nonnull(mkdtemp(folder));
	ck_assert_int_eq(chdir(folder), 0);
}

/* The outer fixture runs in the parent process, so it also clears up after a test that failed. */
static inline void scratch_use(TCase *tests)
{
	tcase_add_unchecked_fixture(tests, scratch_make_root, scratch_remove_root);
	tcase_add_checked_fixture(tests, scratch_enter, NULL);
}

static inline void scratch_write(const char *path, struct slice contents)
{
	struct error error;

	ck_assert_msg(file_replace(path, contents, 0600, &error), "%s", error.text);
}

/* Free it. */
static inline char *scratch_read(const char *path)
{
	SCOPED(buffer_release) struct buffer contents = buffer_growing(SIZE_MAX);
	struct error error;

	ck_assert_msg(file_read(path, &contents, &error), "%s", error.text);
	return slice_duplicate(buffer_slice(&contents));
}

#define assert_contains(text, part)                                                                \
	ck_assert_msg(strstr((text), (part)), "\"%.1000s\" lacks \"%s\"", (text), (part))
