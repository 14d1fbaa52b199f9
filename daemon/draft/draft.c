#include "daemon/draft/draft.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/os/tree.h"
#include "base/text/number.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* The number is the version of all that a draft's folder holds. */
#define DRAFTS_FOLDER "drafts-1"
#define RUNNING_LINK "running"
#define PLACEHOLDERS_FILE "placeholders"
/* No draft can have this name. */
#define DISCARDED_PREFIX ".discarded-"

enum {
	DRAFT_NAME_MAX = 64,
	PLACEHOLDERS_MAX = 16 * 1024 * 1024,
};

const char *draft_find_root(const struct project *project, const char *repository_root)
{
	return strlen(repository_root) < strlen(project->root) ? repository_root : project->root;
}

static bool is_name(const char *name)
{
	size_t length = 0;

	while (ascii_is_letter(name[length]) || ascii_is_digit(name[length]) ||
	       (length && slice_has(SLICE("-_."), name[length])))
		length++;
	return length && length <= DRAFT_NAME_MAX && !name[length];
}

static const char *drafts_folder(const struct project *project, struct arena *arena)
{
	return arena_format(arena, "%s/" DRAFTS_FOLDER, project_store_folder(project, arena));
}

const char *draft_path(struct draft *draft, const char *name)
{
	return arena_format(&draft->arena, "%s/%s", draft->folder, name);
}

static bool take_lock(int folder, int kind)
{
	return flock(folder, kind | LOCK_NB) == 0;
}

bool draft_open(struct draft *draft, const struct project *project, const char *repository,
                const char *name, enum draft_access access, struct error *error)
{
	if (!is_name(name))
		return error_set(error,
		                 "a draft's name has up to %d letters, digits, dots, hyphens and "
		                 "underscores, and starts with a letter or a digit",
		                 DRAFT_NAME_MAX);
	draft->name = name;
	draft->folder =
		arena_format(&draft->arena, "%s/%s", drafts_folder(project, &draft->arena), name);
	draft->files = (struct overlayfs){project->root, draft_path(draft, "files"),
	                                  draft_path(draft, "files.work")};
	if (repository && !view_is_within(repository, project->root))
		draft->git =
			(struct overlayfs){repository, draft_path(draft, "git"), draft_path(draft, "git.work")};
	if (access == DRAFT_CREATE && !file_make_folders(draft->folder, 0700, error))
		return false;
	draft->lock = open(draft->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (draft->lock < 0 && errno == ENOENT)
		return error_set(error, "%s has no draft %s; `keymoat draft list` shows its drafts",
		                 project->root, name);
	if (draft->lock >= 0 && (access == DRAFT_READ || take_lock(draft->lock, LOCK_EX)))
		return true;
	return errno == EWOULDBLOCK
	           ? error_set(error, "the draft %s is in use by another keymoat command", name)
	           : error_set_errno(error, "cannot open %s", draft->folder);
}

void draft_close(struct draft *draft)
{
	fd_close(&draft->lock);
	arena_release(&draft->arena);
}

/* The rename comes first, because half of an upper layer would read as other changes. */
bool draft_discard(struct draft *draft, struct error *error)
{
	int parent = (int)(strlen(draft->folder) - strlen(draft->name));
	const char *discarded = arena_format(&draft->arena, "%.*s" DISCARDED_PREFIX "%s", parent,
	                                     draft->folder, draft->name);

	return tree_remove(discarded, error) && file_rename(draft->folder, discarded, error) &&
	       tree_remove(discarded, error);
}

static int is_draft_entry(const struct dirent *entry)
{
	return is_name(entry->d_name);
}

const struct draft_summary *draft_list(const struct project *project, struct arena *arena)
{
	const char *parent = drafts_folder(project, arena);
	SCOPED(memory_release) struct dirent **entries = NULL;
	int count = scandir(parent, &entries, is_draft_entry, alphasort);
	struct draft_summary *list =
		ARENA_NEW(arena, struct draft_summary, count < 0 ? 1 : (size_t)count + 1);
	struct draft_summary *next = list;

	for (int i = 0; i < count; i++) {
		const char *path = arena_format(arena, "%s/%s", parent, entries[i]->d_name);
		SCOPED(fd_close) int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		struct stat status;

		if (folder >= 0 && fstat(folder, &status) == 0)
			*next++ = (struct draft_summary){basename(path), status.st_mtim.tv_sec * SECOND,
			                                 !take_lock(folder, LOCK_SH)};
		free(entries[i]);
	}
	return list;
}

bool draft_read_placeholders(struct draft *draft, struct word_list *placeholders,
                             struct error *error)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(PLACEHOLDERS_MAX);
	struct slice line;
	size_t count = 0;

	if (!file_read(draft_path(draft, PLACEHOLDERS_FILE), &text, error) && errno != ENOENT)
		return false;
	for (struct slice rest = buffer_slice(&text); slice_cut(&rest, '\n', &line);)
		count++;
	*placeholders = (struct word_list){ARENA_NEW(&draft->arena, const char *, count + 1), 0};
	for (struct slice rest = buffer_slice(&text); slice_cut(&rest, '\n', &line);)
		if (line.length)
			placeholders->words[placeholders->count++] = arena_copy(&draft->arena, line).data;
	return true;
}

static bool add_placeholders(struct draft *draft, struct slice held, struct error *error)
{
	SCOPED(buffer_release) struct buffer added = buffer_growing(PLACEHOLDERS_MAX);
	SCOPED(table_release) struct table seen = {0};
	const char *path = draft_path(draft, PLACEHOLDERS_FILE);
	struct word_list known;

	if (!draft_read_placeholders(draft, &known, error))
		return false;
	for (size_t i = 0; i < known.count; i++)
		table_put(&seen, slice_of(known.words[i]), draft);
	for (struct slice line; slice_cut(&held, '\n', &line);)
		if (line.length && table_add(&seen, line, draft))
			buffer_format(&added, "%.*s\n", SLICE_ARGS(line));
	if (!buffer_length(&added))
		return true;

	SCOPED(fd_close) int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	return (fd >= 0 && file_write_all(fd, buffer_slice(&added))) ||
	       error_set_errno(error, "cannot write %s", path);
}

/* A link is written in one step, so the start of a run need not wait for the disk. */
bool draft_begin_run(struct draft *draft, struct slice placeholders, struct error *error)
{
	const char *path = draft_path(draft, RUNNING_LINK);

	return add_placeholders(draft, placeholders, error) &&
	       (symlink(arena_format(&draft->arena, "%" PRId64, clock_wall()), path) == 0 ||
	        errno == EEXIST || error_set_errno(error, "cannot make %s", path));
}

int64_t draft_run_start(struct draft *draft)
{
	char text[32] = "";
	uint64_t time;

	if (readlink(draft_path(draft, RUNNING_LINK), text, sizeof text - 1) < 0 ||
	    !number_parse(slice_of(text), INT64_MAX, &time))
		return 0;
	return (int64_t)time;
}

void draft_end_run(struct draft *draft)
{
	unlink(draft_path(draft, RUNNING_LINK));
}
