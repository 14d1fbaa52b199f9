#include "daemon/cli/commands/run/run_git_config.h"

#include "base/hash.h"
#include "base/os/file.h"
#include "daemon/cli/commands/run/dotenv/run_dotenv.h"
#include "daemon/cli/commands/run/run_state.h"
#include "daemon/sandbox/git/git_config.h"

#include "daemon/cli/commands/run/dotenv/dotenv_files.h"
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define COPIES LAYOUT_GIT "/copies"
#define LINKS LAYOUT_GIT "/links"

/* Follows no link, since the sandbox can put one in the place of its copy. */
static bool read_file(const char *path, struct arena *arena, struct slice *text)
{
	SCOPED(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
	SCOPED(buffer_release) struct buffer out = buffer_growing(GIT_CONFIG_MAX);

	if (fd < 0 || !file_read_all(fd, &out))
		return false;
	*text = arena_copy(arena, buffer_slice(&out));
	return true;
}

static bool read_host(struct run *run, const char *path, struct slice *text)
{
	SCOPED(buffer_release) struct buffer redacted = buffer_growing(SIZE_MAX / 2);
	SCOPED(arena_release) struct arena arena = {.sensitive = true};

	if (!read_file(path, &arena, text))
		return false;
	run_dotenv_redact_git(run, *text, &redacted);
	*text = arena_copy(&run->arena, buffer_slice(&redacted));
	return true;
}

static struct slice apply_changes(struct run *run, const struct config_copy *copy)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(SIZE_MAX / 2);
	struct word_list changes, entries;
	struct error error;

	if (!project_store_read(&run->project, copy->kind, &run->arena, &changes, &error)) {
		notice("%s", error.text);
		return copy->host;
	}
	if (!changes.count ||
	    !git_config_parse(run->git.repository.git, copy->host, &run->arena, &entries))
		return copy->host;
	git_config_write_all(&text, git_config_apply(entries, changes, &run->arena));
	return arena_copy(&run->arena, buffer_slice(&text));
}

/* Unlike file_replace(), this does not wait for the disk: the copy ends with the run. */
static bool write_copy(struct run *run, struct config_copy *copy, struct error *error)
{
	char *temporary = (char *)arena_format(&run->arena, "%s.XXXXXX", copy->copy);
	SCOPED(fd_close) int fd = mkostemp(temporary, O_CLOEXEC);

	copy->written = apply_changes(run, copy);
	return (fd >= 0 && file_write_all(fd, copy->written) && rename(temporary, copy->copy) == 0) ||
	       error_set_errno(error, "cannot copy %s for the sandbox", copy->path);
}

/* The home is part of the name, so that a sandbox cannot configure git for another sandbox. */
static const char *name_changes(struct run *run, const char *path)
{
	static const uint64_t fixed_key[2] = {0};
	const char *owner = arena_format(&run->arena, "%s\n%s", basename(run->home), path);

	return arena_format(&run->arena, "git-config-%016" PRIx64,
	                    hash_keyed(fixed_key, slice_of(owner)));
}

/* A sandbox could link a repository's configuration to a file whose secrets are of another kind. */
static bool is_free_for_copy(const struct run *run, const struct view_entry *entry)
{
	const struct dotenv_file *file = dotenv_files_get(run->dotenv, entry->path);

	return entry->kind == VIEW_FROZEN ||
	       (entry->kind == VIEW_REPLACED && file && file->format == REDACT_GIT_CONFIG);
}

bool run_git_config_add(struct run *run, struct error *error)
{
	struct view *view = &run->layout.view;
	const char *folder = view_join(view, run->git.folder, "copies");
	unsigned number = 0;

	for (const struct layout_path *file = run->layout.git_configs; file; file = file->next) {
		struct config_copy *copy = ARENA_NEW(&run->arena, struct config_copy, 1);
		const struct view_entry *entry = table_get(&view->entries, slice_of(file->path));
		const char *name = arena_format(&run->arena, "%u", number++);

		*copy = (struct config_copy){run->git.copies, file->path, view_join(view, folder, name),
		                             .kind = name_changes(run, file->path)};
		if (!entry || !is_free_for_copy(run, entry) ||
		    !view_entry_is_writable(view_cover(view, view_parent(view, file->path))) ||
		    !read_host(run, file->path, &copy->host))
			continue;
		if (!file_make_folders(folder, 0700, error) || !write_copy(run, copy, error))
			return false;
		view_add(view, VIEW_OTHER_FOLDER, COPIES, folder);
		view_add(view, VIEW_LINK, view_join(view, LINKS, name), view_join(view, COPIES, name));
		table_remove(&view->entries, slice_of(file->path));
		view_add(view, VIEW_REPLACED, file->path, view_join(view, LINKS, name));
		run->git.copies = copy;
	}
	return true;
}

static void save(struct run *run, const struct config_copy *copy)
{
	const char *git = run->git.repository.git;
	struct word_list before, after;
	struct slice text;
	struct error error;
	bool is_read = read_file(copy->copy, &run->arena, &text);

	if (is_read && slice_equal(text, copy->written))
		return;
	if (!is_read || !git_config_parse(git, copy->host, &run->arena, &before) ||
	    !git_config_parse(git, text, &run->arena, &after))
		notice("dropped the sandbox's changes to %s, which git cannot read", copy->path);
	else if (!project_store_write(&run->project, copy->kind,
	                              git_config_compare(before, after, &run->arena), &error))
		notice("cannot keep the sandbox's changes to %s: %s", copy->path, error.text);
}

void run_git_config_refresh(struct run *run)
{
	for (struct config_copy *copy = run->git.copies; copy; copy = copy->next) {
		struct slice host;
		struct error error;

		if (!read_host(run, copy->path, &host) || slice_equal(host, copy->host))
			continue;
		save(run, copy);
		copy->host = host;
		if (!write_copy(run, copy, &error))
			notice("%s", error.text);
	}
}

void run_git_config_save(struct run *run)
{
	for (const struct config_copy *copy = run->git.copies; copy; copy = copy->next)
		save(run, copy);
}
