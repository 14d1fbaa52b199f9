#include "daemon/audit/read/listing.h"

#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

static int compare(const void *a, const void *b)
{
	return strcmp(((const struct slice *)a)->data, ((const struct slice *)b)->data);
}

static void add_name(struct audit_listing *listing, struct slice name)
{
	if (listing->count == listing->capacity) {
		listing->capacity = 2 * listing->count + 16;
		listing->names = memory_resize(listing->names, listing->capacity, sizeof name);
	}
	listing->names[listing->count++] = arena_copy(&listing->arena, name);
}

bool audit_listing_add(struct audit_listing *listing, const char *folder, const char *ending,
                       bool (*wanted)(void *context, struct slice name), void *context,
                       struct error *error)
{
	DIR *entries = opendir(folder);

	if (!entries)
		return errno == ENOENT || error_set_errno(error, "cannot read %s", folder);
	for (const struct dirent *entry; (entry = readdir(entries));) {
		struct slice name = slice_of(entry->d_name);

		if (name.data[0] == '.' || !slice_ends_with(name, slice_of(ending)))
			continue;
		name.length -= strlen(ending);
		if (wanted(context, name))
			add_name(listing, name);
	}
	closedir(entries);
	if (listing->count)
		qsort(listing->names, listing->count, sizeof *listing->names, compare);
	return true;
}

void audit_listing_release(struct audit_listing *listing)
{
	free(listing->names);
	arena_release(&listing->arena);
	*listing = (struct audit_listing){0};
}
