#include "daemon/keeper/secrets/secret_source.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/os/clock.h"

#include <stdlib.h>

#define FILE_POLL SECOND
/* A file that cannot be used keeps its last value this long: it may be in mid-replacement. */
#define FILE_GRACE (2 * SECOND)
/* For an endpoint's value that names no expiry. */
#define DEFAULT_REFRESH (5 * MINUTE)
#define RETRY_MAX MINUTE
/* Timers stand still while the machine sleeps, and a token's life does not. */
#define NAP_MAX (5 * SECOND)
#define NEVER INT64_MAX

static int64_t earlier(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

static struct pick *find_pick(const struct secret_source *secret_source, struct slice pointer)
{
	LIST_EACH (pick, struct pick, link, &secret_source->picks)
		if (slice_equal(slice_of(pick->pointer), pointer))
			return pick;
	return NULL;
}

struct pick *secret_source_pick(struct secret_source *secret_source, const char *pointer)
{
	struct pick *pick = find_pick(secret_source, slice_of(pointer));

	if (pick)
		return pick;
	pick = NEW(struct pick);
	pick->pointer = pointer ? slice_duplicate(slice_of(pointer)) : NULL;
	list_append(&secret_source->picks, &pick->link);
	return pick;
}

static void pick_free(struct pick *pick)
{
	list_remove(&pick->link);
	secret_release(&pick->value);
	free(pick->pointer);
	free(pick->fault);
	free(pick);
}

void secret_source_prune(struct secret_source *secret_source)
{
	LIST_EACH (pick, struct pick, link, &secret_source->picks)
		if (!pick->wanted)
			pick_free(pick);
}

static void set_fault(struct secret_source *secret_source, struct pick *pick, struct slice fault)
{
	pick->tried = true;
	if (slice_equal(fault, slice_of(pick->fault)))
		return;
	free(pick->fault);
	pick->fault = fault.length ? slice_duplicate(fault) : NULL;
	pick->is_news = true;
	task_schedule(&secret_source->services->changed);
}

static void set_value(struct secret_source *secret_source, struct pick *pick, struct slice value)
{
	if (slice_equal(value, secret_reveal(&pick->value)))
		return;
	secret_assign(&pick->value, value);
	pick->is_news = true;
	task_schedule(&secret_source->services->changed);
}

static void take_fields(struct secret_source *secret_source, struct slice fields)
{
	struct reader reader = reader_of(fields);

	for (struct reported_field field; report_next_field(&reader, &field);) {
		struct pick *pick = find_pick(secret_source, field.pointer);
		if (pick) {
			set_value(secret_source, pick, field.value);
			set_fault(secret_source, pick, field.fault);
		}
	}
}

/* Reads a local source once for all its picks. False if one would lose its value. */
static bool read_fields(const struct secret_source *secret_source, struct buffer *fields)
{
	const struct source_spec *source = &secret_source->secret->from;
	SCOPED(buffer_release) struct buffer text = source_buffer();
	struct error error;
	bool loaded = source_load(source, &text, &error), whole = true;

	LIST_EACH (pick, struct pick, link, &secret_source->picks) {
		SCOPED(secret_release) struct secret value = {0};
		bool found =
			loaded && source_pick_local(source, buffer_slice(&text), pick->pointer, &value, &error);
		report_add_field(fields,
		                 &(struct reported_field){slice_of(pick->pointer), secret_reveal(&value),
		                                          slice_of(found ? NULL : error.text)});
		whole = whole && (found || pick->value.length == 0);
	}
	return whole;
}

void secret_source_read(struct secret_source *secret_source)
{
	SCOPED(buffer_release) struct buffer fields = {.limit = JOB_MAX, .sensitive = true};

	read_fields(secret_source, &fields);
	take_fields(secret_source, buffer_slice(&fields));
}

static void tend_file(struct secret_source *secret_source)
{
	SCOPED(buffer_release) struct buffer fields = {.limit = JOB_MAX, .sensitive = true};
	struct file_watch *file_watch = &secret_source->services->file_watch;

	timer_set(&secret_source->timer, FILE_POLL);
	file_watch_follow(file_watch, &secret_source->file);

	bool whole = read_fields(secret_source, &fields);
	/* Also where a write ended during the read: then the task has been scheduled again. */
	if (file_watch_is_busy(file_watch, &secret_source->file) || secret_source->task.link.list)
		return;
	if (!whole && !secret_source->unreadable_since)
		secret_source->unreadable_since = loop_now();
	if (!whole && loop_now() < secret_source->unreadable_since + FILE_GRACE)
		return;
	secret_source->unreadable_since = 0;
	take_fields(secret_source, buffer_slice(&fields));
}

static bool has_untried_pick(const struct secret_source *secret_source)
{
	LIST_EACH (pick, struct pick, link, &secret_source->picks)
		if (!pick->tried)
			return true;
	return false;
}

static int64_t next_fetch(const struct secret_source *secret_source)
{
	int64_t wait = secret_source->refresh ? secret_source->refresh : NEVER;

	if (has_untried_pick(secret_source))
		return 0;
	if (secret_source->retry)
		return secret_source->retry;
	if (secret_source->expires)
		wait = earlier(wait, (secret_source->expires - secret_source->fetched) / 3 * 2);
	else if (!secret_source->refresh && secret_source->secret->from.kind != SOURCE_COMMAND)
		wait = DEFAULT_REFRESH;
	return wait == NEVER ? NEVER : secret_source->fetched + (wait < SECOND / 2 ? SECOND / 2 : wait);
}

/* Up to a quarter is taken off at random, so that daemons that fail together part ways. */
static void back_off(struct secret_source *secret_source)
{
	int64_t wait = earlier(SECOND << earlier(secret_source->failures++, 16), RETRY_MAX);
	uint8_t chance;

	random_fill(&chance, sizeof chance);
	secret_source->retry = clock_boot() + wait - wait * chance / (4 * (int64_t)UINT8_MAX);
}

static void on_report(void *owner, const struct job_report *report)
{
	struct secret_source *secret_source = owner;

	secret_source->fetch_process = NULL;
	if (report->fault.length) {
		back_off(secret_source);
	} else if (report->fields.length == 0 && secret_source->lease.length == 0) {
		/* The values expired while their lease was being renewed, and a renewal brings none. */
		secret_source->retry = clock_boot();
	} else {
		secret_source->failures = 0;
		secret_source->retry = 0;
		secret_source->fetched = clock_boot();
		secret_source->expires = report->expires;
		secret_assign(&secret_source->lease, report->lease);
	}
	LIST_EACH (pick, struct pick, link, &secret_source->picks)
		if (report->fault.length || (report->fields.length == 0 && pick->value.length))
			set_fault(secret_source, pick, report->fault);
	take_fields(secret_source, report->fields);
	secret_source->awaited = secret_source->awaited && has_untried_pick(secret_source);
	task_schedule(&secret_source->services->changed);
	task_schedule(&secret_source->task);
}

static struct fetch_process *send_fetch_process(struct secret_source *secret_source, struct job job,
                                                fetch_process_done *done, struct error *error)
{
	const struct snapshot *snapshot = secret_source->snapshot;
	const struct secret_spec *proxy_auth = snapshot->policy->upstream.proxy_auth;

	job.index = secret_source->secret->index;
	job.timeout = secret_source->timeout;
	job.state = slice_of(secret_source->services->runtime->state->path);
	job.roots = snapshot->roots;
	if (proxy_auth)
		job.proxy_auth = secret_reveal(&snapshot->values[proxy_auth->index]);
	return fetch_process_start(&secret_source->services->fetch_processes, &snapshot->input, &job,
	                           done, secret_source, error);
}

/* A renewal brings no values, so it will not do for a pick that is new. */
static void fetch(struct secret_source *secret_source)
{
	SCOPED(buffer_release) struct buffer pointers = buffer_growing(JOB_MAX);
	struct error error;

	LIST_EACH (pick, struct pick, link, &secret_source->picks)
		buffer_add_counted(&pointers, slice_of(pick->pointer), 1);

	struct job job = {.pointers = buffer_slice(&pointers)};
	if (has_untried_pick(secret_source))
		secret_release(&secret_source->lease);
	job.lease = secret_reveal(&secret_source->lease);
	secret_source->fetch_process = send_fetch_process(secret_source, job, on_report, &error);
	if (!secret_source->fetch_process)
		on_report(secret_source, &(struct job_report){.fault = slice_of(error.text)});
}

static void withdraw(struct secret_source *secret_source)
{
	LIST_EACH (pick, struct pick, link, &secret_source->picks) {
		set_value(secret_source, pick, SLICE(""));
		if (!pick->fault && pick->tried)
			set_fault(secret_source, pick, SLICE("its value expired before a new one came"));
	}
	secret_release(&secret_source->lease);
	secret_source->retry = secret_source->retry ? secret_source->retry : secret_source->expires;
	secret_source->expires = 0;
}

static void tend_fetched(struct secret_source *secret_source)
{
	int64_t now = clock_boot();

	if (secret_source->expires && secret_source->expires <= now)
		withdraw(secret_source);
	if (!secret_source->fetch_process && next_fetch(secret_source) <= now)
		fetch(secret_source);

	int64_t next = earlier(secret_source->fetch_process ? NEVER : next_fetch(secret_source),
	                       secret_source->expires ? secret_source->expires : NEVER);
	if (next != NEVER)
		timer_set(&secret_source->timer, earlier(next - now, NAP_MAX));
}

static void tend(struct task *task)
{
	struct secret_source *secret_source = CONTAINER_OF(task, struct secret_source, task);

	if (secret_source->secret->from.fetch)
		tend_fetched(secret_source);
	else if (secret_source->secret->from.kind == SOURCE_FILE)
		tend_file(secret_source);
}

static void on_timer(struct timer *timer)
{
	task_schedule(&CONTAINER_OF(timer, struct secret_source, timer)->task);
}

/* A field that was missing may be there now; but a lease is not given up to find out. */
static bool lacks_value(const struct secret_source *secret_source)
{
	LIST_EACH (pick, struct pick, link, &secret_source->picks)
		if (!pick->tried || (pick->fault && secret_source->lease.length == 0))
			return true;
	return false;
}

void secret_source_resume(struct secret_source *secret_source)
{
	const struct source_spec *source = &secret_source->secret->from;
	struct error reported;
	char *path;

	if (source->kind == SOURCE_FILE && !secret_source->file.path &&
	    (path = source_path(source, &reported)))
		file_watch_add(&secret_source->services->file_watch, &secret_source->file, path,
		               &secret_source->task);
	if (source->fetch && (secret_source->retry || lacks_value(secret_source))) {
		secret_source->awaited = true;
		secret_source->failures = 0;
		secret_source->retry = clock_boot();
	}
	task_schedule(&secret_source->task);
}

struct secret_source *secret_source_new(struct source_services *services, struct slice identity,
                                        const struct snapshot *snapshot,
                                        const struct secret_spec *secret)
{
	struct secret_source *secret_source = memory_new(1, sizeof *secret_source + identity.length);

	*secret_source = (struct secret_source){
		.services = services,
		.identity =
			slice_make(memcpy(secret_source + 1, identity.data, identity.length), identity.length),
		.snapshot = snapshot,
		.secret = secret,
		.task.run = tend,
	};
	timer_init(&secret_source->timer, on_timer);
	return secret_source;
}

void secret_source_free(struct secret_source *secret_source)
{
	const struct job revoke = {.lease = secret_reveal(&secret_source->lease), .revoke = true};
	struct error error;

	if (secret_source->fetch_process)
		fetch_process_abandon(secret_source->fetch_process);
	if (revoke.lease.length && !send_fetch_process(secret_source, revoke, NULL, &error))
		notice("the lease of %s is left to expire: %s", secret_source->secret->name, error.text);
	LIST_EACH (pick, struct pick, link, &secret_source->picks)
		pick_free(pick);
	file_watch_remove(&secret_source->services->file_watch, &secret_source->file);
	secret_release(&secret_source->lease);
	timer_release(&secret_source->timer);
	task_cancel(&secret_source->task);
	list_remove(&secret_source->link);
	free(secret_source);
}
