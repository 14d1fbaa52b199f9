#include "daemon/state/writable_paths.h"

static bool has(const char *state, const char *path, struct arena *arena)
{
	return project_store_has(&(struct project){state, path}, PROJECT_WRITABLE, arena);
}

bool writable_paths_add(const char *state, const char *path, struct error *error)
{
	SCOPED(arena_release) struct arena arena = {0};

	return has(state, path, &arena) ||
	       project_store_add(&(struct project){state, path}, PROJECT_WRITABLE,
	                         (struct word_list){0}, error);
}

const char *writable_paths_find(const char *state, const char *path, struct arena *arena)
{
	while (*path && !has(state, path, arena))
		path = arena_copy(arena, slice_make(path, (size_t)(strrchr(path, '/') - path))).data;
	return *path ? path : NULL;
}
