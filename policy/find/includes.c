/* Finds and reads the files that `include` names. */
#include "base/os/file.h"
#include "policy/file/input.h"
#include "policy/find/machine.h"

#include <fnmatch.h>

static bool add_file(struct buffer *findings, const char *path, const char *including,
                     struct error *error)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(POLICY_FILE_MAX);
	struct slice earlier = buffer_slice(findings);

	/* Patterns may overlap, or match the file that has them. */
	if (strcmp(path, including) == 0)
		return true;
	for (struct finding file; finding_next(&earlier, FINDING_INCLUDE, &file);)
		if (slice_equal(file.place, slice_of(path)))
			return true;
	if (!file_read(path, &text, error))
		return false;
	finding_add(findings, &(struct finding){FINDING_INCLUDE, .value = buffer_slice(&text),
	                                        .place = slice_of(path)});
	return true;
}

bool find_includes(struct buffer *findings, const char *pattern, const char *including,
                   struct error *error)
{
	SCOPED(arena_release) struct arena arena = {0};
	const char *name = basename(pattern);
	const char *folder = arena_format(&arena, "%.*s", (int)(name - pattern - 1), pattern);

	if (!strpbrk(name, "*?["))
		return !strchr(folder, '*')
		           ? add_file(findings, pattern, including, error)
		           : error_set(error, "only the name of a file may have a wildcard, not a folder");

	const char **paths = machine_list(folder, &arena);
	if (!paths)
		return error_set_errno(error, "cannot read the folder %s", folder);
	finding_add(findings, &(struct finding){FINDING_INCLUDE, .place = slice_of(folder)});
	for (; *paths; paths++)
		if (fnmatch(name, basename(*paths), FNM_PERIOD) == 0 &&
		    !add_file(findings, *paths, including, error))
			return false;
	return true;
}
