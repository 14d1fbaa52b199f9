/* How far an export has come in each audit file, and the file that keeps this between runs. */
#pragma once

#include "base/error.h"
#include "base/list.h"
#include "base/table.h"
#include "daemon/audit/read/entry.h"

struct export_file {
	struct link link;
	char *name;
	uint64_t offset;  /* of the next line */
	bool done;        /* it will have no further line */
	struct list open; /* the calls whose ends would come here, or in the file that continues it */
};

/* A call that has begun. Its line is kept, since its file may be dropped before it ends. */
struct export_call {
	struct link link;
	struct slice id, line;
	char storage[];
};

/* The zero cursor stands before everything. */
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

/* Fills a zero cursor. A missing file leaves it so. */
MUST_USE bool export_cursor_load(struct export_cursor *cursor, const char *path,
                                 struct error *error);

/* Replaces the file durably, if the cursor has changed. */
MUST_USE bool export_cursor_save(struct export_cursor *cursor, const char *path,
                                 struct error *error);

void export_cursor_release(struct export_cursor *cursor);
