#include "daemon/keeper/secrets/refresher.h"

#include "base/memory.h"
#include "daemon/keeper/keeper.h"

#include <stdlib.h>

/* A daemon has other sandboxes to think of; the one command of a private daemon has not. */
#define PATIENCE (5 * SECOND)
#define PRIVATE_PATIENCE (20 * SECOND)

static struct keeper *keeper_of(struct supply *supply)
{
	return CONTAINER_OF(supply, struct keeper, supply);
}

/* A variable's name is never that of a file, and neither starts with NUL as the others do. */
static struct feed *feed_for(struct supply *supply, const struct snapshot *snapshot,
                             const struct secret_spec *secret)
{
	const struct source_spec *source = &secret->from;
	struct slice identity = source->fetch ? source->fetch->identity : slice_of(source->name);
	struct feed *feed = table_get(&supply->by_identity, identity);

	if (!feed) {
		feed = feed_new(supply, identity, snapshot, secret);
		table_put(&supply->by_identity, feed->identity, feed);
		list_append(&supply->feeds, &feed->link);
	}
	return feed;
}

static struct pick *pick_for(struct supply *supply, const struct snapshot *snapshot, size_t index)
{
	const struct secret_spec *secret = snapshot->policy->sources[index];

	return secret->withheld ? NULL
	                        : feed_pick(feed_for(supply, snapshot, secret), secret->from.pointer);
}

void supply_fill(struct supply *supply, struct snapshot *snapshot)
{
	size_t count = snapshot->policy->source_count;
	SCOPED(memory_release) struct pick **picks = memory_new(count, sizeof(void *));

	for (size_t i = 0; i < count; i++)
		picks[i] = pick_for(supply, snapshot, i);
	LIST_EACH (feed, struct feed, link, &supply->feeds)
		if (!feed->secret->from.fetch)
			feed_read(feed);
	for (size_t i = 0; i < count; i++)
		if (picks[i])
			snapshot_set_value(snapshot, i, secret_reveal(&picks[i]->value));
}

/*
 * The one place where a changed value goes to the workers. Several go as one snapshot, so that no
 * call sees a new key beside an old one.
 */
static void send_values(struct supply *supply)
{
	struct keeper *keeper = keeper_of(supply);
	struct snapshot *snapshot = keeper->snapshot;
	SCOPED(memory_release)
	size_t *changed = memory_new(snapshot->policy->source_count, sizeof *changed);
	size_t count = 0;
	struct error unused;

	for (size_t i = 0; i < snapshot->policy->source_count; i++) {
		const struct pick *pick = supply->picks[i];
		if (pick &&
		    !slice_equal(secret_reveal(&pick->value), secret_reveal(&snapshot->values[i]))) {
			snapshot_set_value(snapshot, i, secret_reveal(&pick->value));
			changed[count++] = i;
		}
	}

	int exported = count > 1 ? snapshot_export(snapshot, &unused) : -1;
	if (exported >= 0)
		crew_adopt(&keeper->crew, exported);
	for (size_t i = 0; exported < 0 && i < count; i++)
		crew_send_secret(&keeper->crew, changed[i]);
}

static void tell_faults(struct supply *supply)
{
	const struct policy *policy = keeper_of(supply)->snapshot->policy;

	for (size_t i = 0; i < policy->source_count; i++) {
		const struct pick *pick = supply->picks[i];
		if (!pick || !pick->is_news || !pick->fault)
			continue;
		if (pick->value.length)
			notice("the secret %s keeps its value for now: %s", policy->sources[i]->name,
			       pick->fault);
		else
			notice("calls that need the secret %s are refused: %s", policy->sources[i]->name,
			       pick->fault);
	}
	for (size_t i = 0; i < policy->source_count; i++)
		if (supply->picks[i])
			supply->picks[i]->is_news = false;
}

static bool is_awaited(const struct supply *supply)
{
	LIST_EACH (feed, struct feed, link, &supply->feeds)
		if (feed->awaited)
			return true;
	return false;
}

static void publish(struct task *task)
{
	struct supply *supply = CONTAINER_OF(task, struct supply, publish);
	struct crew *crew = &keeper_of(supply)->crew;

	send_values(supply);
	tell_faults(supply);
	if (is_awaited(supply))
		return;
	timer_clear(&supply->patience);
	crew_sync(crew);
	LIST_EACH (waiter, struct sync_waiter, link, &supply->waiters)
		crew_await(crew, waiter);
}

void supply_changed(struct supply *supply)
{
	task_schedule(&supply->publish);
}

static void on_patience_over(struct timer *timer)
{
	struct supply *supply = CONTAINER_OF(timer, struct supply, patience);

	LIST_EACH (feed, struct feed, link, &supply->feeds)
		feed->awaited = false;
	supply_changed(supply);
}

void supply_await(struct supply *supply, struct sync_waiter *waiter)
{
	if (is_awaited(supply) || supply->publish.link.list)
		list_append(&supply->waiters, &waiter->link);
	else
		crew_await(&keeper_of(supply)->crew, waiter);
}

const char *supply_fault(const struct supply *supply, size_t index)
{
	const struct pick *pick = supply->picks[index];

	return pick->tried ? pick->fault : "its source has not answered yet";
}

/* Of secrets that share a feed, the shortest refresh and the longest timeout count. */
static void bind_secret(struct supply *supply, const struct snapshot *snapshot, size_t index)
{
	const struct secret_spec *secret = snapshot->policy->sources[index];
	const struct fetch_spec *fetch = secret->from.fetch;
	struct feed *feed = feed_for(supply, snapshot, secret);

	if (feed->snapshot != snapshot)
		feed->refresh = feed->timeout = 0;
	feed->snapshot = snapshot;
	feed->secret = secret;
	if (fetch && fetch->refresh && (!feed->refresh || fetch->refresh < feed->refresh))
		feed->refresh = fetch->refresh;
	if (fetch && fetch->timeout > feed->timeout)
		feed->timeout = fetch->timeout;
	supply->picks[index] = feed_pick(feed, secret->from.pointer);
	supply->picks[index]->wanted = true;
}

static void keep_for(struct supply *supply, const struct snapshot *snapshot)
{
	size_t count = snapshot ? snapshot->policy->source_count : 0;

	LIST_EACH (feed, struct feed, link, &supply->feeds)
		LIST_EACH (pick, struct pick, link, &feed->picks)
			pick->wanted = false;
	free(supply->picks);
	supply->picks = memory_new(count, sizeof(void *));
	for (size_t i = 0; i < count; i++)
		if (!snapshot->policy->sources[i]->withheld)
			bind_secret(supply, snapshot, i);
	LIST_EACH (feed, struct feed, link, &supply->feeds) {
		feed_prune(feed);
		if (feed->picks.count) {
			feed_resume(feed);
		} else {
			table_remove(&supply->by_identity, feed->identity);
			feed_free(feed);
		}
	}
}

void supply_keep(struct supply *supply)
{
	const struct snapshot *snapshot = keeper_of(supply)->snapshot;

	keep_for(supply, snapshot);
	task_cancel(&supply->publish);
	if (!snapshot)
		return;
	publish(&supply->publish);
	if (is_awaited(supply) && !timer_is_set(&supply->patience))
		timer_set(&supply->patience,
		          snapshot->policy->private_sandbox ? PRIVATE_PATIENCE : PATIENCE);
}

void supply_init(struct supply *supply)
{
	*supply = (struct supply){.publish.run = publish};
	timer_init(&supply->patience, on_patience_over);
}

void supply_release(struct supply *supply)
{
	keep_for(supply, NULL);
	free(supply->picks);
	table_release(&supply->by_identity);
	errands_release(&supply->errands);
	lookout_release(&supply->lookout);
	task_cancel(&supply->publish);
	timer_release(&supply->patience);
}
