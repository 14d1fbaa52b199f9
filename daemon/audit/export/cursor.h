/* An export's position in each audit file, and the file that stores it between runs. */
#pragma once

#include "base/error.h"
#include "base/list.h"
#include "base/table.h"
#include "daemon/audit/read/entry.h"

struct export_file {
	struct link link;
	char *name;
	uint64_t offset;  /* of the next line */
	bool done;        /* the file will get no more lines */
	struct list open; /* calls whose ends will be in this file or its successor */
};

/* A call that has begun. Its line is kept, since its file may be dropped before it ends. */
struct export_call {
	struct link link;
	struct slice id, line;
	char storage[];
};

/* A zeroed cursor is at the start of the log. */
struct export_cursor {
	struct list files;
	struct table files_by_name, calls_by_id;
	bool changed; /* since it was loaded or saved */
};

struct export_file *export_cursor_add_file(struct export_cursor *cursor, struct slice name);
void export_cursor_remove_file(struct export_cursor *cursor, struct export_file *file);

void export_cursor_add_call(struct export_cursor *cursor, struct export_file *file, struct slice id,
                            struct slice line);
void export_cursor_remove_call(struct export_cursor *cursor, struct export_call *call);

/* Fills a zeroed cursor. If the file is missing, the cursor stays zeroed. */
MUST_USE bool export_cursor_load(struct export_cursor *cursor, const char *path,
                                 struct error *error);

/* Replaces the file durably, if the cursor has changed. */
MUST_USE bool export_cursor_save(struct export_cursor *cursor, const char *path,
                                 struct error *error);

void export_cursor_release(struct export_cursor *cursor);
