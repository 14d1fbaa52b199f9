/* Copies the user's instructions, skills and settings into the sandbox's home. */
#include "base/os/file.h"
#include "daemon/cli/commands/agent/agent_copy.h"
#include "daemon/cli/commands/agent/home_file.h"
#include "policy/agents/agent_settings.h"
#include "policy/find/machine.h"

#include <errno.h>
#include <fnmatch.h>
#include <unistd.h>

enum {
	ENTRIES_MAX = 10000, /* below one of the agent's paths */
	TOTAL_MAX = 256 * 1024 * 1024,
};

/* A file or folder that waits to be copied. */
struct entry {
	const char *from, *to; /* on the host, and below the sandbox's home */
	const char *parent;    /* the folder that it was found in, free of links; or NULL */
};

static void copy_file(struct agent_copy *copy, const struct entry *entry, const char *real,
                      struct stat *status)
{
	SCOPED(buffer_release) struct buffer text = {.limit = AGENT_FILE_MAX, .sensitive = true};
	SCOPED(buffer_release) struct buffer shown = buffer_growing(SIZE_MAX / 2);
	SCOPED(home_file_close) struct home_file target = home_file_open(copy->run->home, entry->to);
	struct error error;

	/* The sandbox can forge the copy's size and time, so they never decide about a mask. */
	if (target.folder >= 0 && !view_entry_shows_host(view_cover(&copy->run->layout.view, real)) &&
	    home_file_is_copy_of(&target, status)) {
		copy->bytes += (size_t)status->st_size;
		agent_copy_note(copy, entry->to);
		return;
	}
	if (target.folder >= 0 && !file_read(real, &text, &error)) {
		notice("%s is not copied: %s", entry->from, error.text);
		return;
	}
	if (slice_has(buffer_slice(&text), '\0'))
		buffer_add(&shown, buffer_slice(&text));
	else
		agent_text_redact(&shown, buffer_slice(&text));

	if (!slice_equal(buffer_slice(&shown), buffer_slice(&text))) {
		status->st_mtim = (struct timespec){0}; /* so that the next run looks at it again */
		agent_copy_guard(copy, VIEW_HIDDEN, real);
		copy->self->hidden_count++;
	}
	copy->bytes += buffer_length(&shown);
	if (home_file_write(&target, buffer_slice(&shown), status))
		agent_copy_note(copy, entry->to);
	else
		notice("cannot write ~/%s in the sandbox: %s", entry->to, strerror(errno));
}

/* Hidden names, such as .env and .git, are left out. */
static void queue_folder(struct buffer *queue, struct arena *arena, const char *real,
                         const char *to, const char *pattern)
{
	for (const char **path = machine_list(real, arena); path && *path; path++) {
		const struct entry entry = {*path, arena_format(arena, "%s/%s", to, basename(*path)), real};
		if (fnmatch(pattern, basename(*path), 0) == 0)
			buffer_add(queue, slice_make(&entry, sizeof entry));
	}
}

static void queue_first(struct agent_copy *copy, struct buffer *queue, const char *path)
{
	struct arena *arena = &copy->self->arena;
	struct view *view = &copy->run->layout.view;
	const struct entry first = {agent_host_path(copy->self->agent, path, arena),
	                            path + strlen("~/"), NULL};

	if (first.from && strchr(basename(path), '*'))
		queue_folder(queue, arena, view_parent(view, first.from),
		             arena_format(arena, "%.*s.", (int)(basename(path) - first.to), first.to),
		             basename(path));
	else
		buffer_add(queue, slice_make(&first, sizeof first));
}

static void copy_tree(struct agent_copy *copy, const char *path)
{
	SCOPED(buffer_release) struct buffer queue = buffer_growing(SIZE_MAX / 2);
	struct entry entry = {0};
	struct stat status;

	queue_first(copy, &queue, path);
	for (size_t count = 0; buffer_length(&queue); count++) {
		if (count == ENTRIES_MAX || copy->bytes > TOTAL_MAX) {
			notice("%s is copied only in part: it is too large", path);
			return;
		}
		slice_copy(&entry, slice_head(buffer_slice(&queue), sizeof entry));
		buffer_consume(&queue, sizeof entry);

		const char *real = agent_copy_resolve(copy, entry.from);
		if (!real || stat(real, &status) < 0)
			continue;
		if (S_ISREG(status.st_mode))
			copy_file(copy, &entry, real, &status);
		/* A link to a folder above it would never end. */
		else if (S_ISDIR(status.st_mode) && !(entry.parent && view_is_within(entry.parent, real)))
			queue_folder(&queue, &copy->self->arena, real, entry.to, "*");
	}
}

static void remove_outdated(const struct agent_copy *copy)
{
	for (size_t i = 0; i < copy->earlier.count; i++) {
		const char *item = copy->earlier.words[i];
		if (strchr(item, '\n') || table_get(&copy->copied, slice_of(item)))
			continue;

		SCOPED(home_file_close) struct home_file file = home_file_open(copy->run->home, item);
		unlinkat(file.folder, file.name, 0);
	}
}

/* Returns whether the list differs from the last run's. */
static bool list_copied(const struct agent_copy *copy, struct word_list *items)
{
	bool differs = copy->earlier.count != copy->copied.count;

	*items =
		(struct word_list){ARENA_NEW(&copy->self->arena, const char *, copy->copied.count + 1), 0};
	for (size_t cursor = 0; table_next(&copy->copied, &cursor);)
		items->words[items->count++] = table_key_before(&copy->copied, cursor).data;
	for (size_t i = 0; i < copy->earlier.count; i++)
		differs |= !table_get(&copy->copied, slice_of(copy->earlier.words[i]));
	return differs;
}

bool agent_files_copy(struct agent_run *self, struct run *run, struct error *error)
{
	const struct agent *agent = self->agent;
	const struct project home = {run->state, run->home};
	const char *kind = arena_format(&self->arena, "copied-%s", agent->name);
	struct agent_copy copy = {.self = self, .run = run};
	const struct view_entry *guard;
	struct word_list items;

	if (!project_store_read(&home, kind, &self->arena, &copy.earlier, error))
		return false;
	for (size_t i = 0; i < agent->file_count; i++) {
		if (agent->files[i].format == AGENT_FORMAT_NONE)
			copy_tree(&copy, agent->files[i].path);
		else
			agent_copy_settings(&copy, &agent->files[i]);
	}
	TABLE_EACH (guard, &copy.guards.entries)
		view_guard(&run->layout.view, guard->kind, guard->path);
	view_release(&copy.guards);
	agent_login_hide_files(self, &run->layout.view);
	remove_outdated(&copy);

	bool differs = list_copied(&copy, &items);
	table_release(&copy.copied);
	return !differs || project_store_write(&home, kind, items, error);
}
