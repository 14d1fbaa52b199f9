#include "daemon/keeper/secrets/secret_source.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/os/clock.h"

#include <stdlib.h>

#define FILE_POLL SECOND
/* A file that cannot be used keeps its last value this long, as it may be being replaced. */
#define FILE_GRACE (2 * SECOND)
/* How often to fetch from an endpoint whose answer gives no expiry. */
#define DEFAULT_REFRESH (5 * MINUTE)
#define RETRY_MAX MINUTE
/* Timers stop while the machine sleeps but tokens still expire, so the clock is read this often. */
#define TIMER_MAX (5 * SECOND)
#define NEVER INT64_MAX

static int64_t earlier(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

static struct secret_field *find_field(const struct secret_source *source, struct slice pointer)
{
	LIST_EACH (field, struct secret_field, link, &source->fields)
		if (slice_equal(slice_of(field->pointer), pointer))
			return field;
	return NULL;
}

struct secret_field *secret_source_field(struct secret_source *source, const char *pointer)
{
	struct secret_field *field = find_field(source, slice_of(pointer));

	if (field)
		return field;
	field = NEW(struct secret_field);
	field->pointer = pointer ? slice_duplicate(slice_of(pointer)) : NULL;
	list_append(&source->fields, &field->link);
	return field;
}

static void field_free(struct secret_field *field)
{
	list_remove(&field->link);
	secret_release(&field->value);
	free(field->pointer);
	free(field->fault);
	free(field);
}

void secret_source_prune(struct secret_source *source)
{
	LIST_EACH (field, struct secret_field, link, &source->fields)
		if (!field->wanted)
			field_free(field);
}

static void set_fault(struct secret_source *source, struct secret_field *field, struct slice fault)
{
	field->tried = true;
	if (slice_equal(fault, slice_of(field->fault)))
		return;
	free(field->fault);
	field->fault = fault.length ? slice_duplicate(fault) : NULL;
	field->is_unreported = true;
	task_schedule(&source->services->changed);
}

static void set_value(struct secret_source *source, struct secret_field *field, struct slice value)
{
	if (slice_equal(value, secret_reveal(&field->value)))
		return;
	secret_assign(&field->value, value);
	field->is_unreported = true;
	task_schedule(&source->services->changed);
}

static void take_fields(struct secret_source *source, struct slice reported)
{
	struct reader reader = reader_of(reported);

	for (struct reported_field item; report_next_field(&reader, &item);) {
		struct secret_field *field = find_field(source, item.pointer);
		if (field) {
			set_value(source, field, item.value);
			set_fault(source, field, item.fault);
		}
	}
}

/* Reads a local source once for all its fields. Returns false if a field would lose its value. */
static bool read_fields(const struct secret_source *source, struct buffer *reported)
{
	const struct source_spec *spec = &source->secret->from;
	SCOPED(buffer_release) struct buffer text = source_buffer();
	struct error error;
	bool loaded = source_load(spec, &text, &error), whole = true;

	LIST_EACH (field, struct secret_field, link, &source->fields) {
		SCOPED(secret_release) struct secret value = {0};
		bool found =
			loaded && source_pick_local(spec, buffer_slice(&text), field->pointer, &value, &error);
		report_add_field(reported,
		                 &(struct reported_field){slice_of(field->pointer), secret_reveal(&value),
		                                          slice_of(found ? NULL : error.text)});
		whole = whole && (found || field->value.length == 0);
	}
	return whole;
}

void secret_source_read(struct secret_source *source)
{
	SCOPED(buffer_release) struct buffer reported = {.limit = JOB_MAX, .sensitive = true};

	read_fields(source, &reported);
	take_fields(source, buffer_slice(&reported));
}

static void update_from_file(struct secret_source *source)
{
	SCOPED(buffer_release) struct buffer reported = {.limit = JOB_MAX, .sensitive = true};
	struct file_watch *file_watch = &source->services->file_watch;

	timer_set(&source->timer, FILE_POLL);
	file_watch_follow(file_watch, &source->file);

	bool whole = read_fields(source, &reported);
	/*
	 * Discard the read if a write is under way, or if one ended meanwhile and scheduled the task.
	 */
	if (file_watch_is_busy(file_watch, &source->file) || source->task.link.list)
		return;
	if (!whole && !source->unreadable_since)
		source->unreadable_since = loop_now();
	if (!whole && loop_now() < source->unreadable_since + FILE_GRACE)
		return;
	source->unreadable_since = 0;
	take_fields(source, buffer_slice(&reported));
}

static bool has_untried_field(const struct secret_source *source)
{
	LIST_EACH (field, struct secret_field, link, &source->fields)
		if (!field->tried)
			return true;
	return false;
}

static int64_t next_fetch(const struct secret_source *source)
{
	int64_t wait = source->refresh ? source->refresh : NEVER;

	if (has_untried_field(source))
		return 0;
	if (source->retry)
		return source->retry;
	if (source->expires)
		wait = earlier(wait, (source->expires - source->fetched) / 3 * 2);
	else if (!source->refresh && source->secret->from.kind != SOURCE_COMMAND)
		wait = DEFAULT_REFRESH;
	return wait == NEVER ? NEVER : source->fetched + (wait < SECOND / 2 ? SECOND / 2 : wait);
}

/*
 * Up to a quarter is taken off at random, so that daemons that fail together do not retry together.
 */
static void back_off(struct secret_source *source)
{
	int64_t wait = earlier(SECOND << earlier(source->failures++, 16), RETRY_MAX);
	uint8_t chance;

	random_fill(&chance, sizeof chance);
	source->retry = clock_boot() + wait - wait * chance / (4 * (int64_t)UINT8_MAX);
}

static void on_report(void *owner, const struct job_report *report)
{
	struct secret_source *source = owner;

	source->fetch_process = NULL;
	if (report->fault.length) {
		back_off(source);
	} else if (report->fields.length == 0 && source->lease.length == 0) {
		/* The values expired during a renewal, which brings no values, so fetch again at once. */
		source->retry = clock_boot();
	} else {
		source->failures = 0;
		source->retry = 0;
		source->fetched = clock_boot();
		source->expires = report->expires;
		secret_assign(&source->lease, report->lease);
	}
	LIST_EACH (field, struct secret_field, link, &source->fields)
		if (report->fault.length || (report->fields.length == 0 && field->value.length))
			set_fault(source, field, report->fault);
	take_fields(source, report->fields);
	source->awaited = source->awaited && has_untried_field(source);
	task_schedule(&source->services->changed);
	task_schedule(&source->task);
}

static struct fetch_process *start_fetch(struct secret_source *source, struct job job,
                                         fetch_process_done *done, struct error *error)
{
	const struct snapshot *snapshot = source->snapshot;
	const struct secret_spec *proxy_auth = snapshot->policy->upstream.proxy_auth;

	job.index = source->secret->index;
	job.timeout = source->timeout;
	job.state = slice_of(source->services->runtime->state->path);
	job.roots = snapshot->roots;
	if (proxy_auth)
		job.proxy_auth = secret_reveal(&snapshot->values[proxy_auth->index]);
	return fetch_process_start(&source->services->fetch_processes, &snapshot->input, &job, done,
	                           source, error);
}

/* Renewing a lease brings no values, so a field that is new needs a full fetch. */
static void fetch(struct secret_source *source)
{
	SCOPED(buffer_release) struct buffer pointers = buffer_growing(JOB_MAX);
	struct error error;

	LIST_EACH (field, struct secret_field, link, &source->fields)
		buffer_add_counted(&pointers, slice_of(field->pointer), 1);

	struct job job = {.pointers = buffer_slice(&pointers)};
	if (has_untried_field(source))
		secret_release(&source->lease);
	job.lease = secret_reveal(&source->lease);
	source->fetch_process = start_fetch(source, job, on_report, &error);
	if (!source->fetch_process)
		on_report(source, &(struct job_report){.fault = slice_of(error.text)});
}

static void withdraw(struct secret_source *source)
{
	LIST_EACH (field, struct secret_field, link, &source->fields) {
		set_value(source, field, SLICE(""));
		if (!field->fault && field->tried)
			set_fault(source, field, SLICE("its value expired before a new one came"));
	}
	secret_release(&source->lease);
	source->retry = source->retry ? source->retry : source->expires;
	source->expires = 0;
}

static void update_fetched(struct secret_source *source)
{
	int64_t now = clock_boot();

	if (source->expires && source->expires <= now)
		withdraw(source);
	if (!source->fetch_process && next_fetch(source) <= now)
		fetch(source);

	int64_t next = earlier(source->fetch_process ? NEVER : next_fetch(source),
	                       source->expires ? source->expires : NEVER);
	if (next != NEVER)
		timer_set(&source->timer, earlier(next - now, TIMER_MAX));
}

static void update(struct task *task)
{
	struct secret_source *source = CONTAINER_OF(task, struct secret_source, task);

	if (source->secret->from.fetch)
		update_fetched(source);
	else if (source->secret->from.kind == SOURCE_FILE)
		update_from_file(source);
}

static void on_timer(struct timer *timer)
{
	task_schedule(&CONTAINER_OF(timer, struct secret_source, timer)->task);
}

/* A field that was missing may be there now, but that is not worth giving up a lease for. */
static bool lacks_value(const struct secret_source *source)
{
	LIST_EACH (field, struct secret_field, link, &source->fields)
		if (!field->tried || (field->fault && source->lease.length == 0))
			return true;
	return false;
}

void secret_source_resume(struct secret_source *source)
{
	const struct source_spec *spec = &source->secret->from;
	struct error reported;
	char *path;

	if (spec->kind == SOURCE_FILE && !source->file.path && (path = source_path(spec, &reported)))
		file_watch_add(&source->services->file_watch, &source->file, path, &source->task);
	if (spec->fetch && (source->retry || lacks_value(source))) {
		source->awaited = true;
		source->failures = 0;
		source->retry = clock_boot();
	}
	task_schedule(&source->task);
}

struct secret_source *secret_source_new(struct source_services *services, struct slice identity,
                                        const struct snapshot *snapshot,
                                        const struct secret_spec *secret)
{
	struct secret_source *source = memory_new(1, sizeof *source + identity.length);

	*source = (struct secret_source){
		.services = services,
		.identity = slice_make(memcpy(source + 1, identity.data, identity.length), identity.length),
		.snapshot = snapshot,
		.secret = secret,
		.task.run = update,
	};
	timer_init(&source->timer, on_timer);
	return source;
}

void secret_source_free(struct secret_source *source)
{
	const struct job revoke = {.lease = secret_reveal(&source->lease), .revoke = true};
	struct error error;

	if (source->fetch_process)
		fetch_process_abandon(source->fetch_process);
	if (revoke.lease.length && !start_fetch(source, revoke, NULL, &error))
		notice("the lease of %s is left to expire: %s", source->secret->name, error.text);
	LIST_EACH (field, struct secret_field, link, &source->fields)
		field_free(field);
	file_watch_remove(&source->services->file_watch, &source->file);
	secret_release(&source->lease);
	timer_release(&source->timer);
	task_cancel(&source->task);
	list_remove(&source->link);
	free(source);
}
