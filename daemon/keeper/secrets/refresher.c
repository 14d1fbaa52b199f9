#include "daemon/keeper/secrets/refresher.h"

#include "base/memory.h"
#include "base/os/clock.h"

#include <stdlib.h>

/*
 * How long a start or a reload waits for fetches. A shared daemon has other sandboxes to serve, so
 * it waits less than a private one.
 */
#define FIRST_FETCH_WAIT (5 * SECOND)
#define PRIVATE_FIRST_FETCH_WAIT (20 * SECOND)

/*
 * Identities of different kinds cannot collide: a variable's name is never a file's path, and only
 * the identity of a fetched source starts with NUL.
 */
static struct secret_source *secret_source_for(struct refresher *refresher,
                                               const struct snapshot *snapshot,
                                               const struct secret_spec *secret)
{
	const struct source_spec *spec = &secret->from;
	struct slice identity = spec->fetch ? spec->fetch->identity : slice_of(spec->name);
	struct secret_source *source = table_get(&refresher->by_identity, identity);

	if (!source) {
		source = secret_source_new(&refresher->services, identity, snapshot, secret);
		table_put(&refresher->by_identity, source->identity, source);
		list_append(&refresher->sources, &source->link);
	}
	return source;
}

static struct secret_field *field_for(struct refresher *refresher, const struct snapshot *snapshot,
                                      size_t index)
{
	const struct secret_spec *secret = snapshot->policy->sources[index];

	return secret->withheld ? NULL
	                        : secret_source_field(secret_source_for(refresher, snapshot, secret),
	                                              secret->from.pointer);
}

void refresher_fill(struct refresher *refresher, struct snapshot *snapshot)
{
	size_t count = snapshot->policy->source_count;
	SCOPED(memory_release) struct secret_field **fields = memory_new(count, sizeof(void *));

	for (size_t i = 0; i < count; i++)
		fields[i] = field_for(refresher, snapshot, i);
	LIST_EACH (source, struct secret_source, link, &refresher->sources)
		if (!source->secret->from.fetch)
			secret_source_read(source);
	for (size_t i = 0; i < count; i++)
		if (fields[i])
			snapshot_set_value(snapshot, i, secret_reveal(&fields[i]->value));
}

/*
 * Sends changed values to the workers. Several values go together as one snapshot, so that no call
 * sees one half of a new key pair with the other half of the old one.
 */
static void send_values(struct refresher *refresher)
{
	struct snapshot *snapshot = refresher->runtime->snapshot;
	SCOPED(memory_release)
	size_t *changed = memory_new(snapshot->policy->source_count, sizeof *changed);
	size_t count = 0;
	struct error unused;

	for (size_t i = 0; i < snapshot->policy->source_count; i++) {
		const struct secret_field *field = refresher->fields[i];
		if (field &&
		    !slice_equal(secret_reveal(&field->value), secret_reveal(&snapshot->values[i]))) {
			snapshot_set_value(snapshot, i, secret_reveal(&field->value));
			changed[count++] = i;
		}
	}

	int exported = count > 1 ? snapshot_export(snapshot, &unused) : -1;
	if (exported >= 0)
		publisher_adopt(refresher->publisher, exported);
	for (size_t i = 0; exported < 0 && i < count; i++)
		publisher_send_secret(refresher->publisher, changed[i]);
}

static void report_faults(struct refresher *refresher)
{
	const struct policy *policy = refresher->runtime->snapshot->policy;

	for (size_t i = 0; i < policy->source_count; i++) {
		const struct secret_field *field = refresher->fields[i];
		if (!field || !field->is_unreported || !field->fault)
			continue;
		if (field->value.length)
			notice("the secret %s keeps its value for now: %s", policy->sources[i]->name,
			       field->fault);
		else
			notice("calls that need the secret %s are refused: %s", policy->sources[i]->name,
			       field->fault);
	}
	for (size_t i = 0; i < policy->source_count; i++)
		if (refresher->fields[i])
			refresher->fields[i]->is_unreported = false;
}

static bool is_awaited(const struct refresher *refresher)
{
	LIST_EACH (source, struct secret_source, link, &refresher->sources)
		if (source->awaited)
			return true;
	return false;
}

static void publish(struct task *task)
{
	struct refresher *refresher = CONTAINER_OF(task, struct refresher, services.changed);

	send_values(refresher);
	report_faults(refresher);
	if (is_awaited(refresher))
		return;
	timer_clear(&refresher->timeout);
	workers_sync(refresher->workers);
	LIST_EACH (waiter, struct sync_waiter, link, &refresher->waiters)
		workers_await(refresher->workers, waiter);
}

static void on_wait_over(struct timer *timer)
{
	struct refresher *refresher = CONTAINER_OF(timer, struct refresher, timeout);

	LIST_EACH (source, struct secret_source, link, &refresher->sources)
		source->awaited = false;
	task_schedule(&refresher->services.changed);
}

void refresher_await(struct refresher *refresher, struct sync_waiter *waiter)
{
	if (is_awaited(refresher) || refresher->services.changed.link.list)
		list_append(&refresher->waiters, &waiter->link);
	else
		workers_await(refresher->workers, waiter);
}

const char *refresher_fault(const struct refresher *refresher, size_t index)
{
	const struct secret_field *field = refresher->fields[index];

	return field->tried ? field->fault : "its source has not answered yet";
}

/* If several secrets share a source, the shortest refresh and the longest timeout apply. */
static void bind_secret(struct refresher *refresher, const struct snapshot *snapshot, size_t index)
{
	const struct secret_spec *secret = snapshot->policy->sources[index];
	const struct fetch_spec *fetch = secret->from.fetch;
	struct secret_source *source = secret_source_for(refresher, snapshot, secret);

	if (source->snapshot != snapshot)
		source->refresh = source->timeout = 0;
	source->snapshot = snapshot;
	source->secret = secret;
	if (fetch && fetch->refresh && (!source->refresh || fetch->refresh < source->refresh))
		source->refresh = fetch->refresh;
	if (fetch && fetch->timeout > source->timeout)
		source->timeout = fetch->timeout;
	refresher->fields[index] = secret_source_field(source, secret->from.pointer);
	refresher->fields[index]->wanted = true;
}

static void keep_for(struct refresher *refresher, const struct snapshot *snapshot)
{
	size_t count = snapshot ? snapshot->policy->source_count : 0;

	LIST_EACH (source, struct secret_source, link, &refresher->sources)
		LIST_EACH (field, struct secret_field, link, &source->fields)
			field->wanted = false;
	free(refresher->fields);
	refresher->fields = memory_new(count, sizeof(void *));
	for (size_t i = 0; i < count; i++)
		if (!snapshot->policy->sources[i]->withheld)
			bind_secret(refresher, snapshot, i);
	LIST_EACH (source, struct secret_source, link, &refresher->sources) {
		secret_source_prune(source);
		if (source->fields.count) {
			secret_source_resume(source);
		} else {
			table_remove(&refresher->by_identity, source->identity);
			secret_source_free(source);
		}
	}
}

void refresher_keep(struct refresher *refresher)
{
	const struct snapshot *snapshot = refresher->runtime->snapshot;

	keep_for(refresher, snapshot);
	task_cancel(&refresher->services.changed);
	if (!snapshot)
		return;
	publish(&refresher->services.changed);
	if (is_awaited(refresher) && !timer_is_set(&refresher->timeout))
		timer_set(&refresher->timeout,
		          snapshot->policy->private_sandbox ? PRIVATE_FIRST_FETCH_WAIT : FIRST_FETCH_WAIT);
}

void refresher_init(struct refresher *refresher)
{
	refresher->services = (struct source_services){refresher->runtime, .changed.run = publish};
	timer_init(&refresher->timeout, on_wait_over);
}

void refresher_release(struct refresher *refresher)
{
	keep_for(refresher, NULL);
	free(refresher->fields);
	table_release(&refresher->by_identity);
	fetch_processes_release(&refresher->services.fetch_processes);
	file_watch_release(&refresher->services.file_watch);
	task_cancel(&refresher->services.changed);
	timer_release(&refresher->timeout);
}
