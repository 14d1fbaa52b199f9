#include "daemon/audit/export/tail.h"

#include "base/memory.h"
#include "daemon/audit/format.h"
#include "daemon/audit/read/listing.h"
#include "daemon/audit/read/series.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

struct pass {
	const char *folder;
	struct export_cursor *cursor;
	struct export_sink sink;
	struct error *error;
	struct audit_entry entry;
	bool finished_a_file;
};

static bool give(struct pass *pass)
{
	return pass->sink.take(pass->sink.context, &pass->entry, pass->error);
}

/* `end` may be NULL. */
static bool give_open(struct pass *pass, struct export_call *call, const struct audit_entry *end)
{
	bool parsed = audit_entry_parse(&pass->entry, call->line);

	export_cursor_remove_call(pass->cursor, call);
	pass->cursor->changed = true;
	if (parsed && end)
		audit_entry_join(&pass->entry, end);
	return !parsed || give(pass);
}

static bool take_end(struct pass *pass)
{
	SCOPED(audit_entry_release) struct audit_entry end = pass->entry;
	struct export_call *call = table_get(&pass->cursor->calls_by_id, end.id);

	pass->entry = (struct audit_entry){0};
	return !call || give_open(pass, call, &end);
}

static bool take_record(struct pass *pass, struct export_file *file, struct slice line)
{
	if (pass->entry.type == AUDIT_LINE_END)
		return take_end(pass);
	if (pass->entry.type == AUDIT_LINE_BEGIN)
		export_cursor_add_call(pass->cursor, file, pass->entry.id, line);
	return pass->entry.type != AUDIT_LINE_WHOLE || give(pass);
}

/*
 * Takes over the open calls of the file that this one continues. Returns false until that file has
 * been read completely, because calls that end in this file may begin there.
 */
static bool take_over(struct pass *pass, struct export_file *file)
{
	struct export_file *earlier = table_get(&pass->cursor->files_by_name, pass->entry.continues);

	if (!earlier || earlier == file)
		return true;
	while (earlier->done && earlier->open.first)
		list_append(&file->open, earlier->open.first);
	return earlier->done;
}

static bool read_lines(struct pass *pass, struct export_file *file, const struct audit_part *part)
{
	SCOPED(audit_lines_release) struct audit_lines lines = audit_lines_of(part->path, part->size);
	const struct audit_entry *entry = &pass->entry;

	lines.offset = file->offset;
	for (struct slice line; audit_lines_next(&lines, &line);) {
		bool parsed = audit_entry_parse(&pass->entry, line);

		if (!parsed)
			notice("%s: skipping a damaged line at byte %" PRIu64, part->path, file->offset);
		if (parsed && entry->type == AUDIT_LINE_HEADER) {
			if (!audit_header_is_readable(entry, part->path, pass->error))
				return false;
			if (!take_over(pass, file))
				return true;
		}
		file->offset = lines.offset;
		pass->cursor->changed = true;
		if (parsed && !take_record(pass, file, line))
			return false;
	}
	errno = lines.failure;
	if (errno && errno != ENOENT)
		return error_set_errno(pass->error, "cannot read %s", part->path);
	file->done = part->finished;
	return true;
}

static char *path_of(const struct pass *pass, const struct export_file *file)
{
	return memory_format("%s/%s" AUDIT_LOG_ENDING, pass->folder, file->name);
}

static bool is_gone(const char *path)
{
	return access(path, F_OK) < 0 && errno == ENOENT;
}

static bool read_file(struct pass *pass, struct export_file *file)
{
	SCOPED(audit_series_release) struct audit_series alone = {0};

	audit_series_add(&alone, (struct audit_part){.path = path_of(pass, file)});
	audit_series_refresh(&alone);
	errno = alone.failure;
	if (errno)
		return error_set_errno(pass->error, "cannot read %s", alone.failed_path);
	if (!read_lines(pass, file, alone.parts))
		return false;
	if (file->done && (!alone.parts->size || file->offset < alone.parts->size) &&
	    is_gone(alone.parts->path))
		notice("%s was deleted, perhaps before all its calls were exported", alone.parts->path);
	pass->finished_a_file |= file->done;
	pass->cursor->changed |= file->done;
	return true;
}

static bool is_new(void *context, struct slice name)
{
	const struct export_cursor *cursor = context;

	return !table_get(&cursor->files_by_name, name);
}

/*
 * A writer locks its file before the first byte. Empty files are skipped, because testing the lock
 * could make the writer's lock fail.
 */
static bool add_new_files(struct pass *pass)
{
	SCOPED(audit_listing_release) struct audit_listing listing = {0};
	struct stat status;

	if (!audit_listing_add(&listing, pass->folder, AUDIT_LOG_ENDING, is_new, pass->cursor,
	                       pass->error))
		return false;
	for (size_t i = 0; i < listing.count; i++) {
		struct export_file *file = export_cursor_add_file(pass->cursor, listing.names[i]);
		SCOPED(memory_release) char *path = path_of(pass, file);

		if (stat(path, &status) == 0 && (!S_ISREG(status.st_mode) || status.st_size == 0))
			export_cursor_remove_file(pass->cursor, file);
	}
	return true;
}

static bool read_files(struct pass *pass)
{
	pass->finished_a_file = false;
	if (!add_new_files(pass))
		return false;
	LIST_EACH (file, struct export_file, link, &pass->cursor->files)
		if (!file->done && !read_file(pass, file))
			return false;
	return true;
}

/*
 * Delivers the calls that are still open in finished files. A file's successor is created before
 * the file is finished, so it has already taken over the calls that could still end.
 */
static bool settle_finished(struct pass *pass, bool forget)
{
	LIST_EACH (file, struct export_file, link, &pass->cursor->files) {
		if (!file->done)
			continue;
		LIST_EACH (call, struct export_call, link, &file->open)
			if (!give_open(pass, call, NULL))
				return false;

		SCOPED(memory_release) char *path = forget ? path_of(pass, file) : NULL;
		if (path && is_gone(path))
			export_cursor_remove_file(pass->cursor, file);
	}
	return true;
}

bool export_tail(const char *folder, struct export_cursor *cursor, struct export_sink sink,
                 struct error *error)
{
	struct pass pass = {folder, cursor, sink, error, .finished_a_file = true};
	unsigned count = 0;
	bool sound = true;

	for (; sound && pass.finished_a_file; count++)
		sound = read_files(&pass);
	/* Retention deletes files about as often as others finish, so look for deletions only then. */
	sound = sound && settle_finished(&pass, count > 1);
	audit_entry_release(&pass.entry);
	return sound;
}
