/*
 * Finds the channels in conda's and mamba's settings. It skips the active environment's settings
 * and any file in the project, because an agent may have written them.
 */
#include "policy/find/condarc.h"
#include "policy/find/machine.h"

#include <stdlib.h>

struct search {
	struct arena arena;
	struct condarc condarc;
	struct buffer *findings;
	struct error *error;
};

static void search_release(struct search *search)
{
	arena_release(&search->arena);
}

/* Returns NULL unless `folder` is an absolute path. */
static const char *join(struct search *search, const char *folder, const char *name)
{
	return folder && folder[0] == '/' ? arena_format(&search->arena, "%s/%s", folder, name) : NULL;
}

static bool read_file(struct search *search, const char *path)
{
	struct slice text;

	if (!path || path[0] != '/' || machine_is_in_project(path))
		return true;
	return machine_read(path, &search->arena, &text, search->error) &&
	       condarc_add_file(&search->condarc, text, path, search->error);
}

static bool read_folder(struct search *search, const char *folder)
{
	static const char *const names[] = {"condarc", ".condarc"};
	const char *parts = join(search, folder, "condarc.d");
	const char **paths = parts ? machine_list(parts, &search->arena) : NULL;
	size_t count = 0;

	if (!read_file(search, join(search, folder, ".mambarc")))
		return false;
	while (paths && paths[count])
		count++;
	while (count--)
		if (slice_is_listed(slice_of(strrchr(paths[count], '.')), ".yaml .yml") &&
		    !read_file(search, paths[count]))
			return false;
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (!read_file(search, join(search, folder, names[i])))
			return false;
	return true;
}

/* The conda package is in lib/python3.N/site-packages of its installation. */
static bool read_defaults(struct search *search, const char *root)
{
	const char **paths = root ? machine_list(join(search, root, "lib"), &search->arena) : NULL;

	for (; paths && *paths; paths++) {
		const char *path = join(search, *paths, "site-packages/conda/base/constants.py");
		struct slice text;
		if (!slice_starts_with(slice_of(basename(*paths)), SLICE("python")))
			continue;
		if (!machine_read(path, &search->arena, &text, search->error))
			return false;
		condarc_add_defaults(&search->condarc, text,
		                     arena_format(&search->arena, "the defaults of %s", root));
		if (text.length)
			break;
	}
	return true;
}

static bool read_all(struct search *search)
{
	const char *home = machine_home(), *root = machine_find_installation("conda", &search->arena);
	const char *const files[] = {getenv("MAMBARC"), getenv("CONDARC"),
	                             join(search, home, ".mambarc"), join(search, home, ".condarc")};
	const char *const folders[] = {
		join(search, home, ".conda"),
		join(search, home, ".config/conda"),
		join(search, getenv("XDG_CONFIG_HOME"), "conda"),
		getenv("MAMBA_ROOT_PREFIX"),
		root,
		"/var/lib/conda",
		"/etc/conda",
	};

	condarc_add_variable(&search->condarc, "channels", slice_of(getenv("CONDA_CHANNELS")),
	                     "$CONDA_CHANNELS");
	condarc_add_variable(&search->condarc, "channel_alias", slice_of(getenv("CONDA_CHANNEL_ALIAS")),
	                     "$CONDA_CHANNEL_ALIAS");
	for (size_t i = 0; i < COUNT_OF(files); i++)
		if (!read_file(search, files[i]))
			return false;
	for (size_t i = 0; i < COUNT_OF(folders); i++)
		if (!read_folder(search, folders[i]))
			return false;
	return read_defaults(search, root && root[0] ? root : NULL);
}

/* A channel that is not HTTP, such as a folder, needs no rule. */
static void add_url(bool is_alias, struct slice text, const char *place, void *context)
{
	struct search *search = context;
	const char *url = machine_clean_url(text, &search->arena);

	if (url)
		finding_add(search->findings, &(struct finding){FINDING_CONDA,
		                                                is_alias ? SLICE("CONDA_CHANNEL_ALIAS")
		                                                         : SLICE("CONDA_CHANNELS"),
		                                                slice_of(url), slice_of(place)});
}

bool find_conda(struct buffer *findings, struct error *error)
{
	SCOPED(search_release) struct search search = {.findings = findings, .error = error};

	/* A URL may hold a password, and `run` forks its sandbox from this process. */
	search.arena.sensitive = true;
	search.condarc.arena = &search.arena;
	if (!read_all(&search))
		return false;
	condarc_visit(&search.condarc, add_url, &search);
	return true;
}
