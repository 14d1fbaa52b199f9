#include "daemon/audit/export/cursor.h"

#include "base/json/writer.h"
#include "base/memory.h"
#include "base/os/file.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>

enum {
	CURSOR_VERSION = 1,
	CURSOR_SIZE_MAX = 1024 * 1024 * 1024,
};

struct export_file *export_cursor_add_file(struct export_cursor *cursor, struct slice name)
{
	struct export_file *file = NEW(struct export_file);

	file->name = slice_duplicate(name);
	list_append(&cursor->files, &file->link);
	table_put(&cursor->files_by_name, slice_of(file->name), file);
	return file;
}

void export_cursor_remove_file(struct export_cursor *cursor, struct export_file *file)
{
	LIST_EACH (call, struct export_call, link, &file->open)
		export_cursor_remove_call(cursor, call);
	table_remove(&cursor->files_by_name, slice_of(file->name));
	list_remove(&file->link);
	free(file->name);
	free(file);
}

/* No writer uses an id twice. If a file does, the first call gets the end. */
void export_cursor_add_call(struct export_cursor *cursor, struct export_file *file, struct slice id,
                            struct slice line)
{
	struct export_call *call = memory_new(1, sizeof *call + id.length + line.length);

	call->id = slice_make(memcpy(call->storage, id.data, id.length), id.length);
	call->line = slice_make(memcpy(call->storage + id.length, line.data, line.length), line.length);
	list_append(&file->open, &call->link);
	if (!table_get(&cursor->calls_by_id, id))
		table_put(&cursor->calls_by_id, call->id, call);
}

void export_cursor_remove_call(struct export_cursor *cursor, struct export_call *call)
{
	if (table_get(&cursor->calls_by_id, call->id) == call)
		table_remove(&cursor->calls_by_id, call->id);
	list_remove(&call->link);
	free(call);
}

static bool load_file(struct export_cursor *cursor, json_t *item)
{
	SCOPED(audit_entry_release) struct audit_entry begin = {0};
	const char *name;
	json_int_t offset;
	json_t *open;
	int done;

	if (json_unpack(item, "{s:s, s:I, s:b, s:o}", "name", &name, "offset", &offset, "done", &done,
	                "open", &open) < 0 ||
	    offset < 0 || !json_is_array(open) || strchr(name, '/') ||
	    table_get(&cursor->files_by_name, slice_of(name)))
		return false;

	struct export_file *file = export_cursor_add_file(cursor, slice_of(name));
	file->offset = (uint64_t)offset;
	file->done = done;
	for (size_t i = 0; i < json_array_size(open); i++) {
		struct slice line = slice_of(json_string_value(json_array_get(open, i)));

		if (!line.data || !audit_entry_parse(&begin, line) || begin.type != AUDIT_LINE_BEGIN)
			return false;
		export_cursor_add_call(cursor, file, begin.id, line);
	}
	return true;
}

bool export_cursor_load(struct export_cursor *cursor, const char *path, struct error *error)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(CURSOR_SIZE_MAX);

	errno = 0;
	if (!file_read(path, &text, error))
		return errno == ENOENT;

	SCOPED(json_decrefp) json_t *document = json_loads(buffer_text(&text), 0, NULL);
	json_int_t version = json_integer_value(json_object_get(document, "version"));
	json_t *files = json_object_get(document, "files");
	bool sound = version == CURSOR_VERSION && json_is_array(files);

	if (version > CURSOR_VERSION)
		return error_set(error, "%s is a cursor of version %lld, which needs a newer keymoat", path,
		                 (long long)version);
	for (size_t i = 0; sound && i < json_array_size(files); i++)
		sound = load_file(cursor, json_array_get(files, i));
	return sound ||
	       error_set(error, "%s is no cursor, or is damaged; a new one exports all again", path);
}

bool export_cursor_save(struct export_cursor *cursor, const char *path, struct error *error)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(CURSOR_SIZE_MAX);

	if (!cursor->changed)
		return true;
	jsonw_open(&text, NULL, '{');
	jsonw_number(&text, "version", CURSOR_VERSION);
	jsonw_open(&text, "files", '[');
	LIST_EACH (file, struct export_file, link, &cursor->files) {
		jsonw_open(&text, NULL, '{');
		jsonw_text(&text, "name", file->name);
		jsonw_number(&text, "offset", file->offset);
		jsonw_boolean(&text, "done", file->done);
		jsonw_open(&text, "open", '[');
		LIST_EACH (call, struct export_call, link, &file->open)
			jsonw_string(&text, NULL, call->line);
		jsonw_close(&text, ']');
		jsonw_close(&text, '}');
	}
	jsonw_close(&text, ']');
	jsonw_close(&text, '}');
	buffer_add_byte(&text, '\n');
	if (text.overflowed)
		return error_set(error, "cannot write %s: too many calls are open", path);
	cursor->changed = !file_replace(path, buffer_slice(&text), 0600, error);
	return !cursor->changed;
}

void export_cursor_release(struct export_cursor *cursor)
{
	LIST_EACH (file, struct export_file, link, &cursor->files)
		export_cursor_remove_file(cursor, file);
	table_release(&cursor->files_by_name);
	table_release(&cursor->calls_by_id);
}
