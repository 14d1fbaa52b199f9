#include "daemon/cli/commands/run/dotenv/dotenv_accept.h"
#include "base/os/question.h"
#include "daemon/state/writable_paths.h"

enum {
	SHOWN_END = 4,         /* how many of a value's last characters the question shows */
	SHOWN_LENGTH_MIN = 20, /* of a shorter value, that would be too much */
};

/* Loads the list of each folder that a sandbox could have written `folder` from. */
static bool load_from(struct run *run, const char *folder, struct error *error)
{
	struct dotenv *dotenv = run->dotenv;
	struct project project = {run->state, folder};
	struct word_list items;

	for (;; project.root = view_parent(&run->layout.view, project.root)) {
		if (!project_store_read(&project, PROJECT_DOTENV, &dotenv->arena, &items, error))
			return false;
		for (size_t i = 0; items.words && i < items.count; i++)
			table_put(&dotenv->stored, slice_of(items.words[i]), (void *)items.words[i]);
		if (!project.root[1])
			return true;
	}
}

bool dotenv_accept_load(struct run *run, struct error *error)
{
	return load_from(run, run->work, error);
}

bool dotenv_accept_load_files(struct run *run, struct error *error)
{
	for (struct dotenv_file *file = run->dotenv->files; file; file = file->next) {
		if (!file->secrets)
			continue;
		if (!load_from(run, view_parent(&run->layout.view, file->path), error))
			return false;
		/* An earlier sandbox could have made a link to a file elsewhere. */
		file->is_original = !writable_paths_find(run->state, file->path, &run->arena) &&
		                    !writable_paths_find(run->state, run->work, &run->arena);
	}
	return true;
}

bool dotenv_accept(struct run *run, const struct dotenv_file *file,
                   const struct found_secret *secret)
{
	struct dotenv *dotenv = run->dotenv;
	struct slice digest = slice_of(secret->digest), value = secret->value;

	if (file->is_original || table_get(&dotenv->stored, digest) ||
	    table_get(&dotenv->accepted, digest))
		return true;

	const char *what =
		arena_format(&dotenv->arena, "%.*s in %s%s%s", SLICE_ARGS(secret->name), file->label,
	                 secret->to ? ", for " : "", secret->to ? secret->to : "");
	if (!question_can_ask(stderr)) {
		notice("%s has a new value, which a sandbox could have planted, so it is not brokered: run "
		       "this once in a terminal to accept it",
		       what);
	} else {
		struct slice end = slice_skip(value, value.length - SHOWN_END);

		notice("%s has a new value%s%.*s. A sandbox could have planted it.", what,
		       value.length < SHOWN_LENGTH_MIN ? "" : ", which ends in ",
		       value.length < SHOWN_LENGTH_MIN ? 0 : SHOWN_END, end.data);
		if (question_ask(stderr, "Is it yours?", false)) {
			table_put(&dotenv->accepted, digest, dotenv);
			return true;
		}
	}
	table_put(&dotenv->declined, digest, dotenv);
	return false;
}

static void add_new(struct buffer *items, const struct dotenv *dotenv, const char *item)
{
	if (!table_get(&dotenv->stored, slice_of(item)))
		buffer_add(items, slice_make(&item, sizeof item));
}

bool dotenv_accept_save(struct run *run, struct error *error)
{
	SCOPED(buffer_release) struct buffer items = buffer_growing(SIZE_MAX / 2);
	struct dotenv *dotenv = run->dotenv;

	for (const struct dotenv_file *file = dotenv->files; file; file = file->next) {
		if (file->secrets)
			add_new(&items, dotenv, file->path);
		for (const struct found_secret *secret = file->secrets; secret; secret = secret->next)
			if (file->is_original || table_get(&dotenv->accepted, slice_of(secret->digest)))
				add_new(&items, dotenv, secret->digest);
	}

	struct word_list list = {(const char **)(void *)items.data,
	                         buffer_length(&items) / sizeof(char *)};
	return list.count == 0 || project_store_add(&run->project, PROJECT_DOTENV, list, error);
}
