#include "daemon/cli/commands/run/dotenv/dotenv_files.h"

#include "base/memory.h"
#include "broker/sources/source.h"

#include "policy/find/machine.h"
#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>

/* The search must not slow the start down, however large the tree is. */
enum {
	DEPTH_MAX = 2,
	FOLDERS_MAX = 256,
	ENTRIES_MAX = 4096, /* in one subfolder */
};

/* As in the frameworks that read several of these, an earlier file overrides a later one. */
static const char *const first_names[] = {
	".env.development.local", ".env.local", ".env.development", ".env", ".dev.vars", ".flaskenv",
};
static const char *const usual_names[] = {".env", ".env[.~_-]*", "*.env", ".dev.vars*",
                                          ".flaskenv"};
static const char *const sample_names[] = {"*example*", "*sample*", "*template*", "*.dist",
                                           "*.schema",  "*.[jt]s",  "*.md"};
static const char skipped_folders[] = "node_modules vendor venv target build dist __pycache__";

enum treatment {
	TREAT_AS_READABLE,
	TREAT_AS_REDACTED,
	TREAT_AS_OFFERED,
};

struct folder {
	const char *path;
	unsigned depth;
};

struct search {
	struct run *run;
	struct dotenv_file **end;
	enum treatment usual; /* of the files that `auto` stands for */
	struct folder folders[FOLDERS_MAX];
	size_t folder_count;
};

static const char *join(struct search *search, const char *folder, const char *name)
{
	return name[0] == '/'
	           ? name
	           : arena_format(&search->run->dotenv->arena, "%s/%s", folder[1] ? folder : "", name);
}

struct dotenv_file *dotenv_files_get(const struct dotenv *dotenv, const char *path)
{
	SCOPED(memory_release) char *real = realpath(path, NULL);

	return real ? table_get(&dotenv->paths, slice_of(real)) : NULL;
}

bool dotenv_files_is_in_project(const struct run *run, const struct source_spec *source)
{
	SCOPED(memory_release) char *real = source->is_dotenv ? realpath(source->name, NULL) : NULL;

	return source->is_dotenv && (view_is_within(source->name, run->project.root) ||
	                             (real && view_is_within(real, run->project.root)));
}

static bool is_hidden(struct search *search, const char *path)
{
	SETTINGS_EACH (hidden, search->run->settings, SETTING_HIDE) {
		SCOPED(memory_release)
		char *real = realpath(join(search, search->run->work, hidden->text), NULL);
		if (real && view_is_within(path, real))
			return true;
	}
	return false;
}

static void read_file(struct dotenv *dotenv, struct dotenv_file *file)
{
	SCOPED(buffer_release) struct buffer text = source_buffer();
	struct error error;

	if (!source_load(&(struct source_spec){SOURCE_FILE, .name = file->path}, &text, &error)) {
		file->fault = arena_format(&dotenv->arena, "%s", error.text);
		return;
	}
	file->text = arena_copy(&dotenv->arena, buffer_slice(&text));
	if (!redact_find(file->format, file->text, &dotenv->names, &dotenv->arena, &file->secrets,
	                 &error)) {
		file->secrets = NULL;
		file->fault = arena_format(&dotenv->arena, "it %s", error.text);
	}
}

/* Returns false if the path leads to no file. Python's virtual environments are often named .env.
 */
static bool add(struct search *search, const char *path, enum redact_format format,
                enum treatment treatment)
{
	const struct run *run = search->run;
	struct dotenv *dotenv = run->dotenv;
	SCOPED(memory_release) char *real = realpath(path, NULL);
	struct stat status;

	if (!real || stat(real, &status) < 0 || !(S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode)))
		return false;

	struct dotenv_file *file = table_get(&dotenv->paths, slice_of(real));
	if (!file) {
		file = ARENA_NEW(&dotenv->arena, struct dotenv_file, 1);
		file->label = file->path = arena_copy(&dotenv->arena, slice_of(real)).data;
		if (run->work[1] && view_is_within(real, run->work))
			file->label += strlen(run->work) + 1;
		file->format = format;
		table_put(&dotenv->paths, slice_of(file->path), file);
		*search->end = file;
		search->end = &file->next;
		if (!is_hidden(search, real))
			read_file(dotenv, file);
	}
	/* Through a link, a sandbox could have a file searched for the wrong kind of secrets. */
	if (file->format != format) {
		file->secrets = NULL;
		file->fault = arena_format(&dotenv->arena, "%s leads to it, and has another syntax", path);
	}
	if (strcmp(path, real) != 0)
		file->link = path;
	file->is_redacted |= treatment >= TREAT_AS_REDACTED;
	file->is_offered |= treatment == TREAT_AS_OFFERED;
	return true;
}

/* A link that a sandbox made must not bring another project's secrets into this one. */
static void add_found(struct search *search, const char *path, enum redact_format format,
                      enum treatment treatment)
{
	SCOPED(memory_release) char *real = realpath(path, NULL);

	if (real && treatment == TREAT_AS_OFFERED && !view_is_within(real, search->run->project.root))
		treatment = TREAT_AS_REDACTED;
	add(search, path, format, treatment);
}

static bool matches_any(const char *name, const char *const *patterns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (fnmatch(patterns[i], name, 0) == 0)
			return true;
	return false;
}

static bool is_usual_name(const char *name)
{
	return matches_any(name, usual_names, COUNT_OF(usual_names)) &&
	       !matches_any(name, sample_names, COUNT_OF(sample_names));
}

/* The tokens of npm and git are redacted as soon as any file is. */
static enum treatment treatment_of(const struct search *search, enum redact_format format)
{
	if (format == REDACT_DOTENV || !settings_last(search->run->settings, SETTING_DOTENV))
		return search->usual;
	return TREAT_AS_OFFERED;
}

static void search_folder(struct search *search, struct folder folder)
{
	const char *home = getenv("HOME");
	DIR *entries = opendir(folder.path);
	size_t left = folder.depth ? ENTRIES_MAX : SIZE_MAX;

	for (size_t i = 0; folder.depth == 0 && i < COUNT_OF(first_names); i++)
		add_found(search, join(search, folder.path, first_names[i]), REDACT_DOTENV, search->usual);
	for (const struct dirent *entry; entries && left-- && (entry = readdir(entries));) {
		const char *name = entry->d_name;

		/* The user's own .npmrc is masked. */
		if (strcmp(name, ".npmrc") == 0 && !(home && strcmp(home, folder.path) == 0))
			add_found(search, join(search, folder.path, name), REDACT_NPMRC,
			          treatment_of(search, REDACT_NPMRC));
		else if (is_usual_name(name))
			add_found(search, join(search, folder.path, name), REDACT_DOTENV, search->usual);
		if (entry->d_type == DT_DIR && name[0] != '.' && folder.depth < DEPTH_MAX &&
		    search->folder_count < FOLDERS_MAX && !slice_is_listed(slice_of(name), skipped_folders))
			search->folders[search->folder_count++] =
				(struct folder){join(search, folder.path, name), folder.depth + 1};
	}
	if (entries)
		closedir(entries);
}

/* Searches the working folder, those above it up to `top`, and then those below any of them. */
static void search_folders(struct search *search, const char *top)
{
	struct view *view = &search->run->layout.view;

	for (const char *path = search->run->work; search->folder_count < FOLDERS_MAX;
	     path = view_parent(view, path)) {
		search->folders[search->folder_count++] = (struct folder){path, path[1] ? 0 : DEPTH_MAX};
		if (strlen(path) <= strlen(top))
			break;
	}
	for (size_t i = 0; i < search->folder_count; i++)
		search_folder(search, search->folders[i]);
}

static void add_git(struct search *search, const char *top)
{
	enum treatment treatment = treatment_of(search, REDACT_GIT_CONFIG);
	const char *common = settings_is_on(search->run->settings, SETTING_REPO)
	                         ? repository_find_main(top, &search->run->layout.view)
	                         : NULL;

	if (common)
		add(search, join(search, common, "config"), REDACT_GIT_CONFIG, treatment);
	else
		add_found(search, join(search, top, ".git/config"), REDACT_GIT_CONFIG, treatment);
}

/* A sandbox could otherwise make so many folders that the next search stops before these files. */
static void add_known(struct search *search, const char *top)
{
	const char *path;

	TABLE_EACH (path, &search->run->dotenv->stored) {
		const char *name = basename(path);
		enum redact_format format = strcmp(name, ".npmrc") == 0 ? REDACT_NPMRC : REDACT_DOTENV;

		if (view_is_within(path, top) && (format == REDACT_NPMRC || is_usual_name(name)))
			add_found(search, path, format, treatment_of(search, format));
	}
}

static bool add_named(struct search *search, struct error *error)
{
	const struct run *run = search->run;

	for (size_t i = run->settings->count; i--;) {
		const struct setting *named = run->settings->items[i];

		if (named->id != SETTING_DOTENV)
			continue;
		/* A file that a shared configuration names need not exist in each checkout. */
		if (strcmp(named->text, SETTING_DOTENV_AUTO) == 0)
			search->usual = TREAT_AS_OFFERED;
		else if (!add(search, join(search, run->work, named->text), REDACT_DOTENV,
		              TREAT_AS_OFFERED) &&
		         named->origin == SETTING_BY_OPTION)
			return error_set(error, "%s %s: there is no such file", named->label, named->text);
	}
	return true;
}

bool dotenv_files_find(struct run *run, struct error *error)
{
	const struct policy *policy = run->snapshot->policy;
	const char *root = machine_find_repository(run->work, &run->arena);
	const char *top = root && settings_is_on(run->settings, SETTING_REPO) ? root : run->work;
	struct search search = {.run = run, .end = &run->dotenv->files};

	if (!add_named(&search, error))
		return false;
	for (size_t i = 0; i < policy->secret_count; i++)
		if (dotenv_files_is_in_project(run, &policy->secrets[i].from))
			add(&search, policy->secrets[i].from.name, REDACT_DOTENV, TREAT_AS_REDACTED);
	search_folders(&search, top);
	add_git(&search, top);
	add_known(&search, top);
	return true;
}
