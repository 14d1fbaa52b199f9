#include "daemon/draft/start_point.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "base/os/tree.h"
#include "daemon/draft/host_git.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define BRANCHES_FILE "branches"

enum {
	LIST_MAX = 16 * 1024 * 1024
};

/* Creates a file and the folders above it. `path` is relative to `root`. */
static bool create_file(int root, struct slice path, struct slice text)
{
	SCOPED(fd_close) int folder = fcntl(root, F_DUPFD_CLOEXEC, 0);

	for (struct slice part;;) {
		bool is_last = !slice_cut(&path, '/', &part);
		SCOPED(memory_release) char *name = slice_duplicate(part);

		if (is_last) {
			SCOPED(fd_close)
			int file = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
			return file >= 0 && file_write_all(file, text);
		}
		mkdirat(folder, name, 0777);

		int next = tree_open(folder, name, O_PATH | O_DIRECTORY);
		fd_close(&folder);
		folder = next;
	}
}

static bool put(struct draft *draft, const char *folder, struct slice name, struct slice text,
                struct error *error)
{
	const struct overlayfs *overlay = draft->git.lower ? &draft->git : &draft->files;
	const char *path = arena_format(&draft->arena, "%s/%.*s", folder, SLICE_ARGS(name));
	SCOPED(fd_close) int upper = overlayfs_open_upper(overlay, error);

	return upper >= 0 && (create_file(upper, slice_of(path + strlen(overlay->lower) + 1), text) ||
	                      error_set_errno(error, "cannot copy %s into the draft", path));
}

bool start_point_take(struct draft *draft, const struct repository *repository, struct error *error)
{
	SCOPED(buffer_release) struct buffer head = buffer_growing(LIST_MAX);
	SCOPED(buffer_release) struct buffer branches = buffer_growing(LIST_MAX);
	struct arena *arena = &draft->arena;
	struct slice line, commit;

	/* A repository with a reftable keeps no file for each branch. */
	if (!repository->git || !view_is_within(repository->folder, repository->common) ||
	    draft_git_is_changed(draft, repository) ||
	    access(arena_format(arena, "%s/reftable", repository->common), F_OK) == 0)
		return true;
	if (!file_read(arena_format(arena, "%s/HEAD", repository->folder), &head, error) ||
	    !host_git_run(repository,
	                  GIT_WORDS("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads"),
	                  -1, &branches, error))
		return false;

	SCOPED(fd_close) int list = creat(draft_path(draft, BRANCHES_FILE), 0600);
	if (list < 0 || !file_write_all(list, buffer_slice(&branches)))
		return error_set_errno(error, "cannot write in %s", draft->folder);
	for (struct slice rest = buffer_slice(&branches); slice_cut(&rest, '\n', &line);) {
		slice_cut(&line, ' ', &commit);
		if (!put(draft, repository->common, line,
		         slice_of(arena_format(arena, "%.*s\n", SLICE_ARGS(commit))), error))
			return false;
	}
	return put(draft, repository->folder, SLICE("HEAD"), buffer_slice(&head), error);
}

bool start_point_read(struct draft *draft, struct buffer *out, struct error *error)
{
	return file_read(draft_path(draft, BRANCHES_FILE), out, error) || errno == ENOENT;
}
