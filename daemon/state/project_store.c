#include "daemon/state/project_store.h"

#include "base/codec/encoding.h"
#include "base/json/writer.h"
#include "base/memory.h"
#include "base/os/file.h"
#include "base/table.h"
#include "policy/file/input.h"
#include "policy/find/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	PROJECT_STORE_VERSION = 1,
	FILE_MAX = 8 * 1024 * 1024,
	NAME_BYTES = 16,
};

/* Items are percent-encoded, since a JSON string cannot hold every byte. These stay readable. */
#define UNESCAPED " !\"#$&'()*+,/:;<=>?@[\\]^`{|}\n"

const char *project_store_folder(const struct project *project, struct arena *arena)
{
	unsigned char digest[SHA256_DIGEST_LENGTH];
	char storage[2 * NAME_BYTES + 1];
	struct buffer name = buffer_fixed(storage, sizeof storage);

	memory_require(SHA256((const unsigned char *)project->root, strlen(project->root), digest));
	hex_encode(&name, slice_make(digest, NAME_BYTES));
	return arena_format(arena, "%s/" PROJECT_STORE_FOLDER "/%s", project->state,
	                    buffer_text(&name));
}

static const char *path_of(const struct project *project, const char *kind, struct arena *arena)
{
	return arena_format(arena, "%s/%s.json", project_store_folder(project, arena), kind);
}

bool project_store_has(const struct project *project, const char *kind, struct arena *arena)
{
	return access(path_of(project, kind, arena), F_OK) == 0;
}

static bool is_root(const struct project *project, struct arena *arena)
{
	struct stat status;

	return lstat(arena_format(arena, "%s/.git", project->root), &status) == 0 ||
	       lstat(arena_format(arena, "%s/" POLICY_PROJECT_FILE, project->root), &status) == 0 ||
	       project_store_has(project, PROJECT_TRUSTED, arena);
}

const char *project_find_root(const char *state, const char *work, struct arena *arena)
{
	SCOPED(memory_release) char *home = machine_home() ? realpath(machine_home(), NULL) : NULL;
	struct project project = {state, work};

	while (project.root && !is_root(&project, arena))
		project.root = machine_climb(project.root, home, arena);
	return project.root ? project.root : work;
}

static bool parse(json_t *json, struct arena *arena, struct word_list *items, struct error *error)
{
	json_t *list = json_object_get(json, "items");
	json_int_t version;

	if (json_unpack(json, "{s:I}", "version", &version) < 0)
		return error_set(error, "it is damaged");
	if (version != PROJECT_STORE_VERSION)
		return error_set(error, "it has version %lld, and this keymoat reads %d", version,
		                 PROJECT_STORE_VERSION);
	if (!json_is_array(list))
		return error_set(error, "it is damaged");
	items->words = ARENA_NEW(arena, const char *, json_array_size(list) + 1);
	for (size_t i = 0; i < json_array_size(list); i++) {
		SCOPED(buffer_release) struct buffer item = buffer_growing(FILE_MAX);
		const char *text = json_string_value(json_array_get(list, i));

		percent_decode(&item, slice_of(text));
		if (!text || slice_has(buffer_slice(&item), '\0'))
			return error_set(error, "it is damaged");
		items->words[items->count++] = arena_copy(arena, buffer_slice(&item)).data;
	}
	return true;
}

bool project_store_read_file(const char *path, struct arena *arena, struct word_list *items,
                             struct error *error)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(FILE_MAX);

	*items = (struct word_list){0};
	if (!file_read(path, &text, error))
		return errno == ENOENT;

	SCOPED(json_decrefp)
	json_t *json =
		json_loadb(buffer_slice(&text).data, buffer_length(&text), JSON_REJECT_DUPLICATES, NULL);
	return parse(json, arena, items, error) || error_prefix(error, "cannot use %s", path);
}

bool project_store_read(const struct project *project, const char *kind, struct arena *arena,
                        struct word_list *items, struct error *error)
{
	return project_store_read_file(path_of(project, kind, arena), arena, items, error);
}

/* Returns a descriptor, which holds the lock until it is closed. */
static int lock_folder(const struct project *project, struct arena *arena, struct error *error)
{
	const char *path = project_store_folder(project, arena);

	if (!file_make_folders(path, 0700, error))
		return -1;

	SCOPED(fd_close) int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder < 0 || TEMP_FAILURE_RETRY(flock(folder, LOCK_EX)) < 0) {
		error_write_errno(error, "cannot lock %s", path);
		return -1;
	}
	return fd_steal(&folder);
}

bool project_store_write_file(const char *path, const char *root, struct word_list items,
                              struct error *error)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(FILE_MAX);

	jsonw_open(&out, NULL, '{');
	jsonw_number(&out, "version", PROJECT_STORE_VERSION);
	jsonw_text(&out, "project", root); /* only for a person who reads the file */
	jsonw_open(&out, "items", '[');
	for (size_t i = 0; i < items.count; i++) {
		SCOPED(buffer_release) struct buffer item = buffer_growing(SIZE_MAX / 2);

		percent_encode(&item, slice_of(items.words[i]), SLICE(UNESCAPED));
		jsonw_string(&out, NULL, buffer_slice(&item));
	}
	jsonw_close(&out, ']');
	jsonw_close(&out, '}');
	buffer_add_byte(&out, '\n');
	if (out.overflowed)
		return error_set(error, "%s would be larger than the limit of %d bytes", path, FILE_MAX);
	return file_replace(path, buffer_slice(&out), 0600, error);
}

bool project_store_write(const struct project *project, const char *kind, struct word_list items,
                         struct error *error)
{
	SCOPED(arena_release) struct arena arena = {0};
	SCOPED(fd_close) int lock = lock_folder(project, &arena, error);
	const char *path = path_of(project, kind, &arena);

	if (lock < 0)
		return false;
	if (items.words)
		return project_store_write_file(path, project->root, items, error);
	return unlink(path) == 0 || errno == ENOENT || error_set_errno(error, "cannot remove %s", path);
}

bool project_store_add(const struct project *project, const char *kind, struct word_list items,
                       struct error *error)
{
	SCOPED(arena_release) struct arena arena = {0};
	SCOPED(table_release) struct table seen = {0};
	SCOPED(fd_close) int lock = lock_folder(project, &arena, error);
	struct word_list old;

	if (lock < 0 || !project_store_read(project, kind, &arena, &old, error))
		return false;

	struct word_list all = {ARENA_NEW(&arena, const char *, old.count + items.count + 1), 0};
	for (size_t i = 0; i < old.count + items.count; i++) {
		const char *item = i < old.count ? old.words[i] : items.words[i - old.count];
		if (table_add(&seen, slice_of(item), &all))
			all.words[all.count++] = item;
	}
	return project_store_write_file(path_of(project, kind, &arena), project->root, all, error);
}

bool project_store_remove(const struct project *project, const char *kind, const char *item,
                          bool *was_there, struct error *error)
{
	SCOPED(arena_release) struct arena arena = {0};
	SCOPED(fd_close) int lock = lock_folder(project, &arena, error);
	struct word_list old;

	if (lock < 0 || !project_store_read(project, kind, &arena, &old, error))
		return false;

	struct word_list rest = {ARENA_NEW(&arena, const char *, old.count + 1), 0};
	for (size_t i = 0; i < old.count; i++)
		if (strcmp(old.words[i], item) != 0)
			rest.words[rest.count++] = old.words[i];
	*was_there = rest.count < old.count;
	return !*was_there ||
	       project_store_write_file(path_of(project, kind, &arena), project->root, rest, error);
}
