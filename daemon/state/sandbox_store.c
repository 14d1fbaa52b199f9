#include "daemon/state/sandbox_store.h"

#include "base/json/writer.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/text/number.h"
#include "certs/state.h"
#include "daemon/state/sandbox_spec_json.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	SANDBOX_STORE_VERSION = 1,
	FILE_MAX = 64 * 1024
};

struct stored {
	struct sandbox_spec spec;
	struct stored *next;
};

static char *folder_of(const char *state_path)
{
	return memory_format("%s/" SANDBOX_STORE_FOLDER, state_path);
}

/*
 * The file is named for the nonce and not for the sandbox. So a daemon that is still stopping
 * cannot erase a newer sandbox of the same name.
 */
static char *path_of(const char *state_path, const struct sandbox_spec *spec)
{
	return memory_format("%s/" SANDBOX_STORE_FOLDER "/%016" PRIx64 ".json", state_path,
	                     spec->nonce);
}

static void write_nonce(struct buffer *out, const char *key, uint64_t nonce)
{
	char storage[sizeof "0123456789abcdef"];
	struct buffer text = buffer_fixed(storage, sizeof storage);

	buffer_format(&text, "%016" PRIx64, nonce);
	jsonw_string(out, key, buffer_slice(&text));
}

bool sandbox_store_write(const char *state_path, const struct sandbox_spec *spec,
                         struct error *error)
{
	SCOPED(memory_release) char *path = path_of(state_path, spec);
	SCOPED(buffer_release) struct buffer out = buffer_growing(SIZE_MAX);

	jsonw_open(&out, NULL, '{');
	jsonw_number(&out, "version", SANDBOX_STORE_VERSION);
	sandbox_spec_describe(&out, spec);
	write_nonce(&out, "nonce", spec->nonce);
	write_nonce(&out, "parent_nonce", spec->parent_nonce);
	jsonw_number(&out, "created_ms", (uint64_t)spec->created);
	jsonw_number(&out, "expires_ms", (uint64_t)spec->expires);
	jsonw_close(&out, '}');
	buffer_add_byte(&out, '\n');
	if (file_replace(path, buffer_slice(&out), 0600, error))
		return true;
	unlink(path);
	return false;
}

bool sandbox_store_erase(const char *state_path, const struct sandbox_spec *spec,
                         struct error *error)
{
	SCOPED(memory_release) char *path = path_of(state_path, spec);

	return unlink(path) == 0 || errno == ENOENT || error_set_errno(error, "cannot remove %s", path);
}

bool sandbox_store_sync(const char *state_path, struct error *error)
{
	SCOPED(memory_release) char *path = folder_of(state_path);
	SCOPED(fd_close) int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return (folder >= 0 && fsync(folder) == 0) || error_set_errno(error, "cannot sync %s", path);
}

static bool parse(json_t *json, struct arena *arena, struct sandbox_spec *spec, struct error *error)
{
	json_t *parent, *labels, *listen, *source;
	const char *name, *from, *nonce, *parent_nonce;
	json_int_t version, created, expires;

	if (json_unpack(json, "{s:I}", "version", &version) == 0 && version != SANDBOX_STORE_VERSION)
		return error_set(error, "it has version %lld, and this keymoat reads %d", version,
		                 SANDBOX_STORE_VERSION);
	if (json_unpack(json, "{s:I, s:s, s:s, s:o, s:o, s:o, s:o, s:s, s:s, s:I, s:I !}", "version",
	                &version, "name", &name, "from", &from, "parent", &parent, "labels", &labels,
	                "listen", &listen, "source", &source, "nonce", &nonce, "parent_nonce",
	                &parent_nonce, "created_ms", &created, "expires_ms", &expires) < 0 ||
	    !(json_is_string(parent) || json_is_null(parent)) || created < 0 || expires < 0 ||
	    !number_parse_hex(slice_of(nonce), UINT64_MAX, &spec->nonce) ||
	    !number_parse_hex(slice_of(parent_nonce), UINT64_MAX, &spec->parent_nonce))
		return error_set(error, "it is damaged");
	spec->name = slice_of(name);
	spec->from = slice_of(from);
	spec->parent = slice_of(json_string_value(parent));
	spec->created = created;
	spec->expires = expires;
	if (!sandbox_spec_read_lists(spec, labels, listen, source, arena, error) ||
	    !sandbox_spec_check(spec, error))
		return false;
	sandbox_spec_copy(spec, arena);
	return true;
}

/* Returns NULL for a file that is invalid, or that a daemon has just removed. */
static struct stored *read_one(const char *state_path, const char *name, struct arena *arena)
{
	SCOPED(memory_release)
	char *path = memory_format("%s/" SANDBOX_STORE_FOLDER "/%s", state_path, name);
	SCOPED(buffer_release) struct buffer text = buffer_growing(FILE_MAX);
	struct stored *stored = ARENA_NEW(arena, struct stored, 1);
	struct error error;

	if (!file_read(path, &text, &error)) {
		if (errno != ENOENT)
			notice("%s", error.text);
		return NULL;
	}
	SCOPED(json_decrefp)
	json_t *json =
		json_loadb(buffer_slice(&text).data, buffer_length(&text), JSON_REJECT_DUPLICATES, NULL);
	bool valid = parse(json, arena, &stored->spec, &error);
	SCOPED(memory_release) char *proper = path_of(state_path, &stored->spec);

	/* A copy under another name would outlast `sandbox rm`. */
	if (valid && (strcmp(path, proper) == 0 || error_set(&error, "it has been renamed")))
		return stored;
	notice("the sandbox in %s is not served: %s", path, error.text);
	return NULL;
}

static int is_sandbox_spec(const struct dirent *entry)
{
	return slice_ends_with(slice_of(entry->d_name), SLICE(".json"));
}

static size_t depth_of(const struct stored *stored, const struct table *by_nonce)
{
	size_t depth = 0;

	while (depth < POLICY_ANCESTORS_MAX &&
	       (stored = table_get(by_nonce, KEY_OF(stored->spec.parent_nonce))))
		depth++;
	return depth;
}

bool sandbox_store_read(const char *state_path,
                        void (*take)(const struct sandbox_spec *spec, void *context), void *context,
                        struct error *error)
{
	SCOPED(memory_release) char *folder = folder_of(state_path);
	SCOPED(memory_release) struct dirent **entries = NULL;
	SCOPED(arena_release) struct arena arena = {0};
	SCOPED(table_release) struct table by_nonce = {0};
	struct stored *levels[POLICY_ANCESTORS_MAX + 1] = {0}, *stored;
	int count = scandir(folder, &entries, is_sandbox_spec, NULL);

	if (count < 0)
		return errno == ENOENT || error_set_errno(error, "cannot read %s", folder);
	for (int i = 0; i < count; i++) {
		if ((stored = read_one(state_path, entries[i]->d_name, &arena)))
			table_put(&by_nonce, KEY_OF(stored->spec.nonce), stored);
		free(entries[i]);
	}
	TABLE_EACH (stored, &by_nonce) {
		struct stored **level = &levels[depth_of(stored, &by_nonce)];
		stored->next = *level;
		*level = stored;
	}
	for (size_t i = 0; i < COUNT_OF(levels); i++)
		for (stored = levels[i]; stored; stored = stored->next)
			take(&stored->spec, context);
	return true;
}

static void add_if_served(const struct sandbox_spec *spec, void *policy)
{
	struct error ignored;

	if (!sandbox_spec_has_expired(spec, clock_wall()))
		(void)!dynamic_sandbox_add(policy, spec, &ignored);
}

bool sandbox_store_load(struct policy *policy, struct error *error)
{
	SCOPED(memory_release) char *state_path = state_locate(policy->state, error);

	/* A user who cannot read the state folder can still ask about the configured sandboxes. */
	if (!state_path || (access(state_path, X_OK) < 0))
		return true;
	return sandbox_store_read(state_path, add_if_served, policy, error);
}
