#include "daemon/audit/dropped.h"

#include "base/json/writer.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "daemon/audit/seal.h"

#include <jansson.h>

enum {
	NOTE_SIZE_MAX = 64 * 1024 * 1024
};

static void add_statement(struct buffer *out, const struct audit_dropped *dropped, const char *time)
{
	buffer_format(out, "keymoat audit dropped %d\n%s\n%s\n", AUDIT_FORMAT_VERSION, time,
	              dropped->through);
	for (size_t i = 0; i < dropped->spared_count; i++)
		buffer_format(out, "%s\n", dropped->spared[i]);
}

/*
 * Refuses a line feed. With one, a forger could move a spared name into another value without
 * changing the signed statement.
 */
static const char *copy_line(struct arena *arena, const char *text)
{
	return text && !strchr(text, '\n') ? arena_copy(arena, slice_of(text)).data : NULL;
}

static bool parse(struct audit_dropped *dropped, struct slice text, EVP_PKEY *key)
{
	SCOPED(json_decrefp)
	json_t *note = json_loadb(text.data, text.length, JSON_REJECT_DUPLICATES, NULL);
	SCOPED(buffer_release) struct buffer statement = buffer_growing(SIZE_MAX);
	const char *time, *through, *signature;
	json_int_t version;
	json_t *names;

	if (json_unpack(note, "{s:I, s:s, s:s, s:o, s:s}", "version", &version, "time", &time,
	                "through", &through, "spared", &names, "signature", &signature) < 0 ||
	    version != AUDIT_FORMAT_VERSION || !json_is_array(names) ||
	    !(time = copy_line(&dropped->arena, time)) ||
	    !(dropped->through = copy_line(&dropped->arena, through)))
		return false;

	const char **spared = ARENA_NEW(&dropped->arena, const char *, json_array_size(names));
	for (size_t i = 0; i < json_array_size(names); i++)
		if (!(spared[i] = copy_line(&dropped->arena, json_string_value(json_array_get(names, i)))))
			return false;
	dropped->spared = spared;
	dropped->spared_count = json_array_size(names);
	add_statement(&statement, dropped, time);
	return audit_signature_holds(buffer_slice(&statement), signature, key);
}

bool audit_dropped_load(struct audit_dropped *dropped, const char *folder, EVP_PKEY *key)
{
	SCOPED(memory_release) char *path = memory_format("%s/" AUDIT_DROPPED_FILE, folder);
	SCOPED(buffer_release) struct buffer text = buffer_growing(NOTE_SIZE_MAX);
	SCOPED(audit_dropped_release) struct audit_dropped read = {0};
	struct audit_dropped old = *dropped;
	struct error ignored;

	if (!file_read(path, &text, &ignored) || !parse(&read, buffer_slice(&text), key))
		return false;
	*dropped = read;
	read = old;
	return true;
}

bool audit_dropped_save(const struct audit_dropped *dropped, const char *folder, EVP_PKEY *seal_key,
                        struct error *error)
{
	SCOPED(memory_release) char *path = memory_format("%s/" AUDIT_DROPPED_FILE, folder);
	SCOPED(buffer_release) struct buffer time = buffer_growing(SIZE_MAX / 2);
	SCOPED(buffer_release) struct buffer statement = buffer_growing(SIZE_MAX / 2);
	SCOPED(buffer_release) struct buffer signature = buffer_growing(SIZE_MAX / 2);
	SCOPED(buffer_release) struct buffer line = buffer_growing(SIZE_MAX / 2);

	clock_format(&time, clock_wall());
	add_statement(&statement, dropped, buffer_text(&time));
	if (!audit_sign(&signature, buffer_slice(&statement), seal_key))
		return error_set(error, "cannot sign %s", path);
	jsonw_open(&line, NULL, '{');
	jsonw_number(&line, "version", AUDIT_FORMAT_VERSION);
	jsonw_string(&line, "time", buffer_slice(&time));
	jsonw_text(&line, "through", dropped->through);
	jsonw_open(&line, "spared", '[');
	for (size_t i = 0; i < dropped->spared_count; i++)
		jsonw_text(&line, NULL, dropped->spared[i]);
	jsonw_close(&line, ']');
	jsonw_string(&line, "signature", buffer_slice(&signature));
	jsonw_close(&line, '}');
	buffer_add_byte(&line, '\n');
	return file_replace(path, buffer_slice(&line), 0600, error);
}

bool audit_dropped_covers(const struct audit_dropped *dropped, const char *name)
{
	for (size_t i = 0; i < dropped->spared_count; i++)
		if (strcmp(dropped->spared[i], name) == 0)
			return false;
	return dropped->through && strcmp(name, dropped->through) <= 0;
}

void audit_dropped_release(struct audit_dropped *dropped)
{
	arena_release(&dropped->arena);
	*dropped = (struct audit_dropped){0};
}
