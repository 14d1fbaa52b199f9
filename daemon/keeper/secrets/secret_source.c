#include "daemon/keeper/secrets/secret_source.h"

#include "base/hash.h"
#include "base/memory.h"
#include "daemon/keeper/keeper.h"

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

static struct pick *find_pick(const struct feed *feed, struct slice pointer)
{
	LIST_EACH (pick, struct pick, link, &feed->picks)
		if (slice_equal(slice_of(pick->pointer), pointer))
			return pick;
	return NULL;
}

struct pick *feed_pick(struct feed *feed, const char *pointer)
{
	struct pick *pick = find_pick(feed, slice_of(pointer));

	if (pick)
		return pick;
	pick = NEW(struct pick);
	pick->pointer = pointer ? slice_duplicate(slice_of(pointer)) : NULL;
	list_append(&feed->picks, &pick->link);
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

void feed_prune(struct feed *feed)
{
	LIST_EACH (pick, struct pick, link, &feed->picks)
		if (!pick->wanted)
			pick_free(pick);
}

static void set_fault(struct feed *feed, struct pick *pick, struct slice fault)
{
	pick->tried = true;
	if (slice_equal(fault, slice_of(pick->fault)))
		return;
	free(pick->fault);
	pick->fault = fault.length ? slice_duplicate(fault) : NULL;
	pick->is_news = true;
	supply_changed(feed->supply);
}

static void set_value(struct feed *feed, struct pick *pick, struct slice value)
{
	if (slice_equal(value, secret_reveal(&pick->value)))
		return;
	secret_set(&pick->value, value);
	pick->is_news = true;
	supply_changed(feed->supply);
}

static void take_fields(struct feed *feed, struct slice fields)
{
	struct reader reader = reader_of(fields);

	for (struct reported_field field; report_next_field(&reader, &field);) {
		struct pick *pick = find_pick(feed, field.pointer);
		if (pick) {
			set_value(feed, pick, field.value);
			set_fault(feed, pick, field.fault);
		}
	}
}

/* Reads a local source once for all its picks. False if one would lose its value. */
static bool read_fields(const struct feed *feed, struct buffer *fields)
{
	const struct source_spec *source = &feed->secret->from;
	SCOPED(buffer_release) struct buffer text = source_buffer();
	struct error error;
	bool loaded = source_load(source, &text, &error), whole = true;

	LIST_EACH (pick, struct pick, link, &feed->picks) {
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

void feed_read(struct feed *feed)
{
	SCOPED(buffer_release) struct buffer fields = {.limit = JOB_MAX, .sensitive = true};

	read_fields(feed, &fields);
	take_fields(feed, buffer_slice(&fields));
}

static void tend_file(struct feed *feed)
{
	SCOPED(buffer_release) struct buffer fields = {.limit = JOB_MAX, .sensitive = true};
	struct lookout *lookout = &feed->supply->lookout;

	timer_set(&feed->timer, FILE_POLL);
	lookout_follow(lookout, &feed->file);

	bool whole = read_fields(feed, &fields);
	/* Also where a write ended during the read: then the task has been scheduled again. */
	if (lookout_is_busy(lookout, &feed->file) || feed->task.link.list)
		return;
	if (!whole && !feed->unreadable_since)
		feed->unreadable_since = loop_now();
	if (!whole && loop_now() < feed->unreadable_since + FILE_GRACE)
		return;
	feed->unreadable_since = 0;
	take_fields(feed, buffer_slice(&fields));
}

static bool has_untried_pick(const struct feed *feed)
{
	LIST_EACH (pick, struct pick, link, &feed->picks)
		if (!pick->tried)
			return true;
	return false;
}

static int64_t next_fetch(const struct feed *feed)
{
	int64_t wait = feed->refresh ? feed->refresh : NEVER;

	if (has_untried_pick(feed))
		return 0;
	if (feed->retry)
		return feed->retry;
	if (feed->expires)
		wait = earlier(wait, (feed->expires - feed->fetched) / 3 * 2);
	else if (!feed->refresh && feed->secret->from.kind != SOURCE_COMMAND)
		wait = DEFAULT_REFRESH;
	return wait == NEVER ? NEVER : feed->fetched + (wait < SECOND / 2 ? SECOND / 2 : wait);
}

/* Up to a quarter is taken off at random, so that daemons that fail together part ways. */
static void back_off(struct feed *feed)
{
	int64_t wait = earlier(SECOND << earlier(feed->failures++, 16), RETRY_MAX);
	uint8_t chance;

	random_fill(&chance, sizeof chance);
	feed->retry = clock_boot() + wait - wait * chance / (4 * (int64_t)UINT8_MAX);
}

static void on_report(void *owner, const struct job_report *report)
{
	struct feed *feed = owner;

	feed->errand = NULL;
	if (report->fault.length) {
		back_off(feed);
	} else if (report->fields.length == 0 && feed->lease.length == 0) {
		/* The values expired while their lease was being renewed, and a renewal brings none. */
		feed->retry = clock_boot();
	} else {
		feed->failures = 0;
		feed->retry = 0;
		feed->fetched = clock_boot();
		feed->expires = report->expires;
		secret_set(&feed->lease, report->lease);
	}
	LIST_EACH (pick, struct pick, link, &feed->picks)
		if (report->fault.length || (report->fields.length == 0 && pick->value.length))
			set_fault(feed, pick, report->fault);
	take_fields(feed, report->fields);
	feed->awaited = feed->awaited && has_untried_pick(feed);
	supply_changed(feed->supply);
	task_schedule(&feed->task);
}

static struct errand *send_errand(struct feed *feed, struct job job, errand_done *done,
                                  struct error *error)
{
	const struct snapshot *snapshot = feed->snapshot;
	const struct secret_spec *proxy_auth = snapshot->policy->upstream.proxy_auth;

	job.index = feed->secret->index;
	job.timeout = feed->timeout;
	job.state = slice_of(CONTAINER_OF(feed->supply, struct keeper, supply)->state->path);
	job.roots = snapshot->roots;
	if (proxy_auth)
		job.proxy_auth = secret_reveal(&snapshot->values[proxy_auth->index]);
	return errand_start(&feed->supply->errands, &snapshot->input, &job, done, feed, error);
}

/* A renewal brings no values, so it will not do for a pick that is new. */
static void fetch(struct feed *feed)
{
	SCOPED(buffer_release) struct buffer pointers = buffer_growing(JOB_MAX);
	struct error error;

	LIST_EACH (pick, struct pick, link, &feed->picks)
		buffer_add_counted(&pointers, slice_of(pick->pointer), 1);

	struct job job = {.pointers = buffer_slice(&pointers)};
	if (has_untried_pick(feed))
		secret_release(&feed->lease);
	job.lease = secret_reveal(&feed->lease);
	feed->errand = send_errand(feed, job, on_report, &error);
	if (!feed->errand)
		on_report(feed, &(struct job_report){.fault = slice_of(error.text)});
}

static void withdraw(struct feed *feed)
{
	LIST_EACH (pick, struct pick, link, &feed->picks) {
		set_value(feed, pick, SLICE(""));
		if (!pick->fault && pick->tried)
			set_fault(feed, pick, SLICE("its value expired before a new one came"));
	}
	secret_release(&feed->lease);
	feed->retry = feed->retry ? feed->retry : feed->expires;
	feed->expires = 0;
}

static void tend_fetched(struct feed *feed)
{
	int64_t now = clock_boot();

	if (feed->expires && feed->expires <= now)
		withdraw(feed);
	if (!feed->errand && next_fetch(feed) <= now)
		fetch(feed);

	int64_t next =
		earlier(feed->errand ? NEVER : next_fetch(feed), feed->expires ? feed->expires : NEVER);
	if (next != NEVER)
		timer_set(&feed->timer, earlier(next - now, NAP_MAX));
}

static void tend(struct task *task)
{
	struct feed *feed = CONTAINER_OF(task, struct feed, task);

	if (feed->secret->from.fetch)
		tend_fetched(feed);
	else if (feed->secret->from.kind == SOURCE_FILE)
		tend_file(feed);
}

static void on_timer(struct timer *timer)
{
	task_schedule(&CONTAINER_OF(timer, struct feed, timer)->task);
}

/* A field that was missing may be there now; but a lease is not given up to find out. */
static bool lacks_value(const struct feed *feed)
{
	LIST_EACH (pick, struct pick, link, &feed->picks)
		if (!pick->tried || (pick->fault && feed->lease.length == 0))
			return true;
	return false;
}

void feed_resume(struct feed *feed)
{
	const struct source_spec *source = &feed->secret->from;
	struct error reported;
	char *path;

	if (source->kind == SOURCE_FILE && !feed->file.path && (path = source_path(source, &reported)))
		lookout_add(&feed->supply->lookout, &feed->file, path, &feed->task);
	if (source->fetch && (feed->retry || lacks_value(feed))) {
		feed->awaited = true;
		feed->failures = 0;
		feed->retry = clock_boot();
	}
	task_schedule(&feed->task);
}

struct feed *feed_new(struct supply *supply, struct slice identity, const struct snapshot *snapshot,
                      const struct secret_spec *secret)
{
	struct feed *feed = memory_new(1, sizeof *feed + identity.length);

	*feed = (struct feed){
		.supply = supply,
		.identity = slice_make(memcpy(feed + 1, identity.data, identity.length), identity.length),
		.snapshot = snapshot,
		.secret = secret,
		.task.run = tend,
	};
	timer_init(&feed->timer, on_timer);
	return feed;
}

void feed_free(struct feed *feed)
{
	const struct job revoke = {.lease = secret_reveal(&feed->lease), .revoke = true};
	struct error error;

	if (feed->errand)
		errand_abandon(feed->errand);
	if (revoke.lease.length && !send_errand(feed, revoke, NULL, &error))
		notice("the lease of %s is left to expire: %s", feed->secret->name, error.text);
	LIST_EACH (pick, struct pick, link, &feed->picks)
		pick_free(pick);
	lookout_remove(&feed->supply->lookout, &feed->file);
	secret_release(&feed->lease);
	timer_release(&feed->timer);
	task_cancel(&feed->task);
	list_remove(&feed->link);
	free(feed);
}
