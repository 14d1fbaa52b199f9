#include "daemon/audit/read/ends.h"

#include "base/memory.h"
#include "daemon/audit/read/entry.h"

#include <stdlib.h>

struct note {
	struct link link;
	char id[AUDIT_ID_MAX];
	size_t id_length;
	uint64_t begin;         /* the `passed` of the begin line */
	struct audit_place end; /* its line is 0 until the end is found */
};

struct audit_ends audit_ends_of(struct audit_series *series, struct slice sandbox)
{
	return (struct audit_ends){.searcher = audit_cursor_of(series),
	                           .fetcher = audit_cursor_of(series),
	                           .sandbox = sandbox};
}

static struct note *note_new(struct slice id, struct audit_place begin)
{
	struct note *note = memory_resize(NULL, 1, sizeof *note);

	*note = (struct note){.id_length = id.length, .begin = begin.passed};
	memcpy(note->id, id.data, id.length);
	return note;
}

static struct slice id_of(const struct note *note)
{
	return slice_make(note->id, note->id_length);
}

static struct note *oldest(const struct audit_notes *notes)
{
	return LIST_ITEM(notes->in_order.first, struct note, link);
}

/* Takes ownership of the note. If two notes have the same id, the first is kept. */
static void put(struct audit_notes *notes, struct note *note)
{
	if (table_add(&notes->by_id, id_of(note), note))
		list_append(&notes->in_order, &note->link);
	else
		free(note);
}

/* Removes and returns the note with this id, or returns NULL. */
static struct note *take(struct audit_notes *notes, struct slice id)
{
	struct note *note = table_remove(&notes->by_id, id);

	if (note)
		list_remove(&note->link);
	return note;
}

/* Removes and returns the oldest note if it begins before `limit`, or returns NULL. */
static struct note *take_before(struct audit_notes *notes, uint64_t limit)
{
	const struct note *note = oldest(notes);

	return note && note->begin < limit ? take(notes, id_of(note)) : NULL;
}

static void forget_all(struct audit_notes *notes)
{
	LIST_EACH (note, struct note, link, &notes->in_order)
		free(note);
	table_release(&notes->by_id);
	*notes = (struct audit_notes){0};
}

static void mark_far_before(struct audit_ends *ends, uint64_t limit)
{
	for (struct note *note; (note = take_before(&ends->recent, limit));)
		put(&ends->far, note);
}

static void note_end(struct audit_ends *ends, struct slice id, struct audit_place place)
{
	struct note *note = take(&ends->recent, id);

	if (note)
		free(note);
	else if ((note = table_get(&ends->far.by_id, id)) && !note->end.line)
		note->end = place;
}

static void search_for(struct audit_ends *ends, const struct note *wanted,
                       struct audit_read_limits limits)
{
	SCOPED(audit_entry_release) struct audit_entry entry = {0};
	struct audit_place place;
	struct slice line;

	while (!wanted->end.line && audit_cursor_next(&ends->searcher, &line, &place)) {
		if (place.passed > limits.window)
			mark_far_before(ends, place.passed - limits.window);
		if (audit_line_is_foreign(line, ends->sandbox) || !audit_entry_skim(&entry, line))
			continue;
		if (entry.type == AUDIT_LINE_END)
			note_end(ends, entry.id, place);
		else if (entry.type == AUDIT_LINE_BEGIN && place.passed != wanted->begin &&
		         ends->recent.by_id.count + ends->far.by_id.count < limits.far_calls)
			put(&ends->recent, note_new(entry.id, place));
	}
}

bool audit_ends_is_far(struct audit_ends *ends, struct audit_place begin)
{
	for (struct note *note; (note = take_before(&ends->far, begin.passed));)
		free(note);
	return oldest(&ends->far) && oldest(&ends->far)->begin == begin.passed;
}

bool audit_ends_find(struct audit_ends *ends, struct slice id, struct audit_place begin,
                     struct audit_read_limits limits, struct slice *line, struct audit_place *place)
{
	mark_far_before(ends, begin.passed + 1);
	if (!audit_ends_is_far(ends, begin) || !slice_equal(id_of(oldest(&ends->far)), id)) {
		forget_all(&ends->recent);
		forget_all(&ends->far);
		put(&ends->far, note_new(id, begin));
		audit_cursor_move(&ends->searcher, begin);
	}
	ends->searcher.lines.chunk_size = limits.window / 8;
	search_for(ends, oldest(&ends->far), limits);
	*place = oldest(&ends->far)->end;
	free(take(&ends->far, id));
	if (!place->line)
		return false;
	audit_cursor_move(&ends->fetcher, *place);
	return audit_cursor_next(&ends->fetcher, line, place);
}

void audit_ends_release(struct audit_ends *ends)
{
	forget_all(&ends->recent);
	forget_all(&ends->far);
	audit_lines_release(&ends->searcher.lines);
	audit_lines_release(&ends->fetcher.lines);
}
