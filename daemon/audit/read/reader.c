#include "daemon/audit/read/reader.h"

#include "base/list.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "daemon/audit/read/listing.h"
#include "daemon/audit/read/survey.h"
#include "daemon/audit/write/file.h"

#include <stdlib.h>

/* Memory limits. A BUDGET is shared by the series being read, and each also gets the LEAST. */
enum {
	WINDOW_BUDGET = 2 * 1024 * 1024,
	WINDOW_LEAST = 4096,
	FAR_CALLS_BUDGET = 49152,
	FAR_CALLS_LEAST = 16,
	LATE_CALLS_BUDGET = 24576,
};

enum {
	LISTINGS_MAX = 8
};

struct source {
	struct audit_series series;
	struct audit_calls *calls; /* created on first use, so that a waiting source is small */
	struct audit_entry *call;  /* the next, if it has been read */
	int64_t wall;              /* the time of the next call */
	bool is_in_heap;
	size_t rank; /* breaks ties between equal times */
	struct link link, turn;
};

struct audit_reader {
	char *folder;
	struct audit_reader_options options;
	char earliest[AUDIT_DATE_SIZE];
	struct arena names;
	struct table by_name; /* each file's source, or `none` for a file that is too old */
	struct source none;
	struct list sources;
	struct list idle;     /* sources that are new, or read to their present end */
	struct source **heap; /* the others, with the oldest call first */
	size_t heap_count, heap_capacity;
	size_t reading; /* how many sources have a call */
	bool given;     /* the caller has the call of the heap's first source */
	struct audit_span span;
};

struct audit_reader *audit_reader_new(const char *folder, struct audit_reader_options options)
{
	struct audit_reader *reader = NEW(struct audit_reader);

	reader->folder = slice_duplicate(slice_of(folder));
	reader->options = options;
	if (options.created_since)
		audit_file_date(&reader->earliest, (time_t)(options.created_since / SECOND));
	return reader;
}

static void drop_call(struct source *source)
{
	if (source->call)
		audit_entry_release(source->call);
	free(STEAL(source->call));
}

void audit_reader_free(struct audit_reader *reader)
{
	if (!reader)
		return;
	LIST_EACH (source, struct source, link, &reader->sources) {
		drop_call(source);
		audit_calls_free(source->calls);
		audit_series_release(&source->series);
		free(source);
	}
	table_release(&reader->by_name);
	arena_release(&reader->names);
	free(reader->heap);
	free(reader->folder);
	free(reader);
}

static bool precedes(const struct source *a, const struct source *b)
{
	if (a->wall != b->wall)
		return a->wall < b->wall;
	return a->rank < b->rank;
}

static void heap_add(struct audit_reader *reader, struct source *source)
{
	size_t at = reader->heap_count++;

	source->is_in_heap = true;
	if (at == reader->heap_capacity) {
		reader->heap_capacity = 2 * at + 16;
		reader->heap = memory_resize(reader->heap, reader->heap_capacity, sizeof(struct source *));
	}
	for (; at > 0 && precedes(source, reader->heap[(at - 1) / 2]); at = (at - 1) / 2)
		reader->heap[at] = reader->heap[(at - 1) / 2];
	reader->heap[at] = source;
}

static void heap_replace_first(struct audit_reader *reader, struct source *source)
{
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < reader->heap_count; at = child) {
		if (child + 1 < reader->heap_count &&
		    precedes(reader->heap[child + 1], reader->heap[child]))
			child++;
		if (!precedes(reader->heap[child], source))
			break;
		reader->heap[at] = reader->heap[child];
	}
	reader->heap[at] = source;
}

static void cover(struct audit_span *span, int64_t wall)
{
	if (!span->first || wall < span->first)
		span->first = wall;
	if (wall > span->last)
		span->last = wall;
}

static struct source *add_part(struct audit_reader *reader, struct audit_part part,
                               struct slice continues)
{
	struct source *source = table_get(&reader->by_name, continues);

	if (!source || source == &reader->none) {
		source = NEW(struct source);
		source->series.hook = reader->options.hook;
		source->rank = reader->sources.count;
		source->wall = audit_survey_first_call(&part);
		list_append(&reader->sources, &source->link);
	}
	audit_series_add(&source->series, part);
	list_append(&reader->idle, &source->turn);
	return source;
}

static bool add_file(struct audit_reader *reader, struct slice name, struct error *error)
{
	SCOPED(audit_entry_release) struct audit_entry header = {0};
	struct audit_part part = {
		.path = memory_format("%s/%.*s" AUDIT_LOG_ENDING, reader->folder, SLICE_ARGS(name))};
	enum audit_survey found =
		audit_survey(&part, reader->options.since, reader->options.follow, &header, error);

	if (found == AUDIT_SURVEY_OLD || part.start)
		reader->span.first = reader->options.since;
	if (found == AUDIT_SURVEY_USABLE) {
		table_put(&reader->by_name, arena_copy(&reader->names, name),
		          add_part(reader, part, header.continues));
		return true;
	}
	if (found == AUDIT_SURVEY_OLD)
		table_put(&reader->by_name, arena_copy(&reader->names, name), &reader->none);
	free(part.path);
	return found != AUDIT_SURVEY_FAILED;
}

static bool is_new(void *context, struct slice name)
{
	const struct audit_reader *reader = context;

	return strcmp(name.data, reader->earliest) >= 0 && !table_get(&reader->by_name, name);
}

static bool add_new_files(struct audit_reader *reader, struct error *error)
{
	SCOPED(audit_listing_release) struct audit_listing listing = {0};

	if (!audit_listing_add(&listing, reader->folder, AUDIT_LOG_ENDING, is_new, reader, error))
		return false;
	for (size_t i = 0; i < listing.count; i++)
		if (!add_file(reader, listing.names[i], error))
			return false;
	return true;
}

static void refresh_idle(struct audit_reader *reader)
{
	LIST_EACH (source, struct source, turn, &reader->idle)
		audit_series_refresh(&source->series);
}

/*
 * Lists the folder repeatedly, because a series has ended only if a listing made after its last
 * file was finished shows no successor.
 */
bool audit_reader_refresh(struct audit_reader *reader, struct error *error)
{
	size_t known = SIZE_MAX;

	refresh_idle(reader);
	for (int i = 0; i < LISTINGS_MAX && known != reader->by_name.count; i++) {
		known = reader->by_name.count;
		if (!add_new_files(reader, error))
			return false;
		if (known != reader->by_name.count)
			refresh_idle(reader);
	}
	LIST_EACH (source, struct source, turn, &reader->idle) {
		list_remove(&source->turn);
		if (!source->is_in_heap)
			heap_add(reader, source);
	}
	return true;
}

/* Reads the next call of the heap's first source, and restores the heap's order. */
static bool advance_first(struct audit_reader *reader, struct error *error)
{
	struct source *source = reader->heap[0];

	if (!source->calls)
		source->calls =
			audit_calls_new(&source->series, reader->options.follow, reader->options.sandbox);
	if (!source->call) {
		source->call = NEW(struct audit_entry);
		reader->reading++;
	}

	struct audit_read_limits limits = {
		WINDOW_LEAST + WINDOW_BUDGET / reader->reading,
		FAR_CALLS_LEAST + FAR_CALLS_BUDGET / reader->reading,
		reader->options.is_loose ? LATE_CALLS_BUDGET / reader->reading : 0};
	enum audit_step step = audit_calls_next(source->calls, limits, source->call, error);

	source->wall = source->call->wall;
	if (step != AUDIT_STEP_CALL) {
		drop_call(source);
		reader->reading--;
		source->is_in_heap = false;
		if (audit_series_is_growing(&source->series))
			list_append(&reader->idle, &source->turn);
		source = reader->heap[--reader->heap_count];
	}
	heap_replace_first(reader, source);
	return step != AUDIT_STEP_FAILED;
}

enum audit_step audit_reader_next(struct audit_reader *reader, const struct audit_entry **call,
                                  struct error *error)
{
	while (reader->heap_count && (reader->given || !reader->heap[0]->call)) {
		reader->given = false;
		if (!advance_first(reader, error))
			return AUDIT_STEP_FAILED;
	}
	if (reader->heap_count == 0)
		return AUDIT_STEP_NONE;
	reader->given = true;
	*call = reader->heap[0]->call;
	cover(&reader->span, (*call)->wall);
	return AUDIT_STEP_CALL;
}

struct audit_progress audit_reader_progress(const struct audit_reader *reader)
{
	struct audit_progress progress = {0};

	LIST_EACH (source, struct source, link, &reader->sources) {
		const struct audit_series *series = &source->series;

		progress.done += source->calls ? audit_calls_passed(source->calls) : 0;
		for (const struct audit_part *part = series->parts; part < series->parts + series->count;
		     part++)
			progress.total += part->size > part->start ? part->size - part->start : 0;
	}
	return progress;
}

struct audit_span audit_reader_span(const struct audit_reader *reader)
{
	return reader->span;
}
