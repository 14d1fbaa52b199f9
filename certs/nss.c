#include "certs/nss.h"

#include "base/arena.h"
#include "base/memory.h"
#include "base/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* This copy of the CA is written last. It shows that the database is complete, and for which CA. */
#define STAMP "keymoat-ca.pem"

enum {
	CERTIFICATE_MAX = 64 * 1024,
	DATABASE_MAX = 16 * 1024 * 1024,
	PUBLIC_FOLDER = 0755,
	PUBLIC_FILE = 0644,
};

/* PATH is not searched, because it may lead into a folder that a sandbox writes. */
static const char *const certutil_paths[] = {
	"/usr/bin/certutil",
	"/usr/local/bin/certutil",
	"/run/current-system/sw/bin/certutil",
};

static const char *const readers[] = {"chromium", "chromium-browser", "google-chrome"};
static const char *const database_files[] = {"cert9.db", "key4.db"};

static const char *find_certutil(struct error *error)
{
	for (size_t i = 0; i < COUNT_OF(certutil_paths); i++)
		if (access(certutil_paths[i], X_OK) == 0)
			return certutil_paths[i];
	error_write(error, "certutil is missing: install libnss3-tools (Debian, Ubuntu) or nss-tools");
	return NULL;
}

/* The program gets no environment variables, since ours hold secrets. Its output is discarded. */
static bool run_quietly(const char *const *words, struct error *error)
{
	posix_spawn_file_actions_t actions;
	pid_t child;
	int code = 0, status;

	posix_spawn_file_actions_init(&actions);
	for (int fd = STDIN_FILENO; !code && fd <= STDERR_FILENO; fd++)
		code = posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
	if (!code)
		code =
			posix_spawn(&child, words[0], &actions, NULL, (char *const *)words, (char *[]){NULL});
	posix_spawn_file_actions_destroy(&actions);
	errno = code;
	if (code || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
		return error_set_errno(error, "cannot run %s", words[0]);
	return status == 0 ||
	       error_set(error, "`%s %s %s %s` failed", words[0], words[1], words[2], words[3]);
}

/* certutil reads only the first certificate of a file, so each gets a temporary file. */
static bool add_each(const char *certutil, const char *folder, struct slice pem,
                     struct error *error)
{
	static const char ending[] = "-----END CERTIFICATE-----";
	SCOPED(memory_release) char *name = memory_format("sql:%s", folder);
	SCOPED(memory_release) char *path = memory_format("%s/adding.pem", folder);
	bool added = true;

	for (size_t end, count = 1; added && (end = slice_find(pem, slice_of(ending))) < pem.length;
	     count++) {
		const char *nickname = count == 1 ? "keymoat" : "keymoat next";
		const char *add[] = {certutil, "-A",  "-d", name, "-n", nickname,
		                     "-t",     "C,,", "-a", "-i", path, NULL};

		added = file_replace(path, slice_head(pem, end + sizeof ending), PUBLIC_FILE, error) &&
		        run_quietly(add, error);
		pem = slice_skip(pem, end + sizeof ending);
	}
	unlink(path);
	return added;
}

static bool build(const char *certutil, const char *folder, int fd, struct slice authority,
                  struct error *error)
{
	SCOPED(memory_release) char *name = memory_format("sql:%s", folder);
	const char *create[] = {certutil, "-N", "-d", name, "--empty-password", NULL};

	unlinkat(fd, STAMP, 0);
	for (size_t i = 0; i < COUNT_OF(database_files); i++)
		unlinkat(fd, database_files[i], 0);
	if (!run_quietly(create, error) || !add_each(certutil, folder, authority, error))
		return false;
	/* pkcs11.txt holds this folder's path, which is different wherever the database is used. */
	unlinkat(fd, "pkcs11.txt", 0);
	for (size_t i = 0; i < COUNT_OF(database_files); i++)
		if (fchmodat(fd, database_files[i], PUBLIC_FILE, 0) < 0)
			return error_set_errno(error, "cannot use %s/%s", folder, database_files[i]);
	return true;
}

static bool is_current(const char *stamp, struct slice authority)
{
	SCOPED(buffer_release) struct buffer held = buffer_growing(CERTIFICATE_MAX);
	struct error unreadable;

	return file_read(stamp, &held, &unreadable) && slice_equal(buffer_slice(&held), authority);
}

bool nss_database_refresh(const char *state, struct error *error)
{
	SCOPED(arena_release) struct arena arena = {0};
	SCOPED(buffer_release) struct buffer authority = buffer_growing(CERTIFICATE_MAX);
	const char *source = arena_format(&arena, "%s/ca.pem", state);
	const char *folder = arena_format(&arena, "%s/" NSS_FOLDER "/nssdb", state);
	const char *stamp = arena_format(&arena, "%s/" STAMP, folder);

	if (!file_read(source, &authority, error))
		return false;
	if (is_current(stamp, buffer_slice(&authority)))
		return true;

	const char *certutil = find_certutil(error);
	if (!certutil || !file_make_folders(folder, PUBLIC_FOLDER, error))
		return false;

	SCOPED(fd_close) int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (lock < 0 || TEMP_FAILURE_RETRY(flock(lock, LOCK_EX)) < 0)
		return error_set_errno(error, "cannot open %s", folder);
	return is_current(stamp, buffer_slice(&authority)) ||
	       (build(certutil, folder, lock, buffer_slice(&authority), error) &&
	        file_replace(stamp, buffer_slice(&authority), PUBLIC_FILE, error));
}

static bool copy_file(const char *from, const char *to, const char *name, struct error *error)
{
	SCOPED(memory_release) char *source = memory_format("%s/%s", from, name);
	SCOPED(memory_release) char *target = memory_format("%s/%s", to, name);
	SCOPED(buffer_release) struct buffer bytes = buffer_growing(DATABASE_MAX);

	return file_read(source, &bytes, error) &&
	       file_replace(target, buffer_slice(&bytes), PUBLIC_FILE, error);
}

bool nss_database_copy(const char *from, const char *to, struct error *error)
{
	SCOPED(arena_release) struct arena arena = {0};
	SCOPED(buffer_release) struct buffer authority = buffer_growing(CERTIFICATE_MAX);
	const char *source = arena_format(&arena, "%s/nssdb", from);
	const char *target = arena_format(&arena, "%s/nssdb", to);
	struct error absent;

	if (!file_read(arena_format(&arena, "%s/" STAMP, source), &authority, &absent) ||
	    is_current(arena_format(&arena, "%s/" STAMP, target), buffer_slice(&authority)))
		return true;
	if (!file_make_folders(target, PUBLIC_FOLDER, error))
		return false;
	for (size_t i = 0; i < COUNT_OF(database_files); i++)
		if (!copy_file(source, target, database_files[i], error))
			return false;
	return copy_file(source, target, STAMP, error);
}

bool nss_has_reader(void)
{
	for (struct slice rest = slice_of(getenv("PATH")), folder; rest.length;) {
		slice_cut(&rest, ':', &folder);
		for (size_t i = 0; i < COUNT_OF(readers); i++) {
			SCOPED(memory_release)
			char *path = memory_format("%.*s/%s", SLICE_ARGS(folder), readers[i]);
			if (access(path, X_OK) == 0)
				return true;
		}
	}
	return false;
}
