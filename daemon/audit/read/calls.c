#include "daemon/audit/read/calls.h"

#include "base/list.h"
#include "base/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
	USUAL_ROOM = 768, /* holds both lines of most calls */
	LATE_SHARE = 16,  /* the end of a call that may be late is awaited for 1/16 of the window */
};

/* A call that has been read but not yet returned. Its lines are parsed only when it is returned. */
struct waiting {
	struct link link;
	struct audit_place place, end_place;
	bool is_open; /* if so, it is in `open_by_id` or `held_by_id` */
	char *end;    /* stored after `line` if it fits */
	size_t id_length, end_length, length;
	char id[AUDIT_ID_MAX];
	char line[];
};

struct audit_calls {
	struct audit_cursor cursor;
	struct audit_ends ends;
	struct audit_entry skimmed;
	bool follow;
	struct slice sandbox;
	struct list queue;
	struct list held;  /* calls that will be returned when they end */
	struct list spare; /* reusable items, because malloc() took a tenth of the time */
	struct table open_by_id, held_by_id; /* separate, so that the busy table stays small */
	struct waiting *given;
};

struct audit_calls *audit_calls_new(struct audit_series *series, bool follow, struct slice sandbox)
{
	struct audit_calls *calls = NEW(struct audit_calls);

	calls->cursor = audit_cursor_of(series);
	calls->ends = audit_ends_of(series, sandbox);
	calls->sandbox = sandbox;
	calls->follow = follow;
	return calls;
}

static bool fits(size_t length)
{
	return length <= USUAL_ROOM;
}

static struct waiting *waiting_new(struct audit_calls *calls, size_t length)
{
	struct waiting *waiting = LIST_ITEM(calls->spare.last, struct waiting, link);

	if (waiting && fits(length))
		list_remove(&waiting->link);
	else
		waiting = memory_resize(NULL, sizeof *waiting + (fits(length) ? USUAL_ROOM : length), 1);
	waiting->link = (struct link){0};
	waiting->end = NULL;
	waiting->end_length = 0;
	waiting->length = length;
	return waiting;
}

static void retire(struct audit_calls *calls, struct waiting *waiting)
{
	if (!waiting)
		return;
	if (!fits(waiting->length + waiting->end_length))
		free(waiting->end);
	list_remove(&waiting->link);
	if (fits(waiting->length))
		list_append(&calls->spare, &waiting->link);
	else
		free(waiting);
}

static void release_buffers(struct audit_calls *calls)
{
	LIST_EACH (waiting, struct waiting, link, &calls->spare)
		free(waiting);
	calls->spare = (struct list){0};
	audit_ends_release(&calls->ends);
	audit_lines_release(&calls->cursor.lines);
	audit_entry_release(&calls->skimmed);
}

void audit_calls_free(struct audit_calls *calls)
{
	if (!calls)
		return;
	LIST_EACH (waiting, struct waiting, link, &calls->queue)
		retire(calls, waiting);
	LIST_EACH (waiting, struct waiting, link, &calls->held)
		retire(calls, waiting);
	retire(calls, calls->given);
	table_release(&calls->open_by_id);
	table_release(&calls->held_by_id);
	release_buffers(calls);
	free(calls);
}

static bool warn_of_damage(const struct audit_calls *calls, struct audit_place place)
{
	notice("%s:%" PRIu64 ": skipping a damaged line", calls->cursor.series->parts[place.part].path,
	       place.line);
	return false;
}

static struct slice id_of(const struct waiting *waiting)
{
	return slice_make(waiting->id, waiting->id_length);
}

static void stop_waiting(struct audit_calls *calls, struct waiting *waiting)
{
	if (waiting->is_open)
		table_remove(waiting->link.list == &calls->held ? &calls->held_by_id : &calls->open_by_id,
		             id_of(waiting));
	waiting->is_open = false;
}

static void hold(struct audit_calls *calls, struct waiting *waiting)
{
	stop_waiting(calls, waiting);
	waiting->is_open = table_add(&calls->held_by_id, id_of(waiting), waiting);
	if (waiting->is_open)
		list_append(&calls->held, &waiting->link);
}

static void enqueue(struct audit_calls *calls, struct slice line, struct audit_place place)
{
	const struct audit_entry *entry = &calls->skimmed;
	struct waiting *waiting = waiting_new(calls, line.length);

	waiting->place = place;
	waiting->id_length = entry->id.length;
	memcpy(waiting->id, entry->id.data, entry->id.length);
	memcpy(waiting->line, line.data, line.length);
	list_append(&calls->queue, &waiting->link);
	/* No writer uses an id twice. If a file does, the first call gets the end. */
	waiting->is_open =
		entry->type == AUDIT_LINE_BEGIN && table_add(&calls->open_by_id, id_of(waiting), waiting);
}

static void set_end(struct audit_calls *calls, struct waiting *waiting, struct slice line,
                    struct audit_place place)
{
	waiting->end = fits(waiting->length + line.length)
	                   ? memcpy(waiting->line + waiting->length, line.data, line.length)
	                   : slice_duplicate(line);
	waiting->end_length = line.length;
	waiting->end_place = place;
	stop_waiting(calls, waiting);
	if (waiting->link.list == &calls->held)
		list_append(&calls->queue, &waiting->link);
}

static bool read_line(struct audit_calls *calls)
{
	const struct audit_entry *entry = &calls->skimmed;
	struct audit_place place;
	struct slice line;

	if (!audit_cursor_next(&calls->cursor, &line, &place))
		return false;
	if (audit_line_is_foreign(line, calls->sandbox))
		return true;
	if (!audit_entry_skim(&calls->skimmed, line)) {
		warn_of_damage(calls, place);
	} else if (entry->type == AUDIT_LINE_END) {
		struct waiting *waiting = table_remove(&calls->open_by_id, entry->id);

		if (!waiting)
			waiting = table_remove(&calls->held_by_id, entry->id);
		/* An unmatched end was already found by a search, or its begin is too old or deleted. */
		if (waiting) {
			waiting->is_open = false;
			set_end(calls, waiting, line, place);
		}
	} else if (entry->type != AUDIT_LINE_HEADER) {
		enqueue(calls, line, place);
	}
	return true;
}

static bool may_grow(const struct audit_calls *calls)
{
	return calls->follow && audit_series_is_growing(calls->cursor.series);
}

/* Reads ahead until the call has its end, is held, or is known to have no end. */
static void settle(struct audit_calls *calls, struct waiting *waiting,
                   struct audit_read_limits limits)
{
	struct audit_place place;
	struct slice line;
	bool more = true;

	if (!waiting->is_open)
		return;

	bool may_be_late = calls->held.count < limits.late_calls && fits(waiting->length);
	size_t reach = may_be_late ? limits.window / LATE_SHARE : limits.window;
	/* Reading ahead for a distant end would fill the window and flush the processor's cache. */
	bool may_be_near = !audit_ends_is_far(&calls->ends, waiting->place);
	while (may_be_near && waiting->is_open && more &&
	       calls->cursor.place.passed - waiting->place.passed <= reach)
		more = read_line(calls);
	if (!waiting->is_open)
		return;
	if (more && !may_be_late &&
	    audit_ends_find(&calls->ends, id_of(waiting), waiting->place, limits, &line, &place))
		set_end(calls, waiting, line, place);
	else if ((more && may_be_late) || may_grow(calls))
		hold(calls, waiting);
	else
		stop_waiting(calls, waiting);
}

static struct waiting *take_next(struct audit_calls *calls, struct audit_read_limits limits)
{
	for (;;) {
		struct waiting *first = LIST_ITEM(calls->queue.first, struct waiting, link);

		if (first) {
			settle(calls, first, limits);
			if (!first->is_open) {
				list_remove(&first->link);
				return first;
			}
		} else if (!read_line(calls)) {
			if (!calls->held.first || may_grow(calls))
				return NULL;
			stop_waiting(calls, LIST_ITEM(calls->held.first, struct waiting, link));
			list_append(&calls->queue, calls->held.first);
		}
	}
}

static bool parse(const struct audit_calls *calls, const struct waiting *waiting,
                  struct audit_entry *call)
{
	if (!audit_entry_fill(call, slice_make(waiting->line, waiting->length)))
		return warn_of_damage(calls, waiting->place);
	if (waiting->end && !audit_entry_join_line(call, slice_make(waiting->end, waiting->end_length)))
		warn_of_damage(calls, waiting->end_place);
	return true;
}

enum audit_step audit_calls_next(struct audit_calls *calls, struct audit_read_limits limits,
                                 struct audit_entry *call, struct error *error)
{
	const struct audit_series *series = calls->cursor.series;

	calls->cursor.lines.chunk_size = limits.window / 8;
	do {
		audit_entry_release(call);
		retire(calls, STEAL(calls->given));
		calls->given = take_next(calls, limits);
	} while (calls->given && !parse(calls, calls->given, call));
	if (series->failure) {
		errno = series->failure;
		error_write_errno(error, "cannot read %s", series->failed_path);
		return AUDIT_STEP_FAILED;
	}
	if (calls->given)
		return AUDIT_STEP_CALL;
	release_buffers(calls);
	return AUDIT_STEP_NONE;
}

uint64_t audit_calls_passed(const struct audit_calls *calls)
{
	return calls->cursor.place.passed;
}
