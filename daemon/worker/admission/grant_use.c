#include "daemon/worker/admission/grant_use.h"

#include "base/os/clock.h"
#include "daemon/ipc/messages.h"
#include "daemon/worker/accept/client.h"

static struct worker *worker_of(const struct booked *booked)
{
	return CONTAINER_OF(booked->book, struct worker, granted.book);
}

static bool concerns(const struct booked *booked, const struct client *client)
{
	const struct sandbox *sandbox = client->tenant ? client->tenant->sandbox : NULL;

	for (; sandbox; sandbox = sandbox->parent)
		if (strcmp(sandbox->name, booked->terms.sandbox) == 0)
			return true;
	return false;
}

/* An inspected tunnel stays open, so that its next request is told why it is refused. */
static void review_clients(const struct booked *booked)
{
	LIST_EACH (client, struct client, link, &worker_of(booked)->clients) {
		if (!concerns(booked, client))
			continue;
		if (client->tunnel && client->tunnel->listed)
			client->tunnel->listed =
				policy_outlook(client->tenant->sandbox, &client->tunnel->origin).reason ==
				REASON_NONE;
		if (client->stage->kind->review)
			client->stage->kind->review(client);
	}
}

static void review_ended(struct task *task)
{
	struct granted *granted = CONTAINER_OF(task, struct granted, review);

	while (granted->ended.first) {
		struct booked *booked = LIST_ITEM(granted->ended.first, struct booked, link);
		review_clients(booked);
		booked_free(booked);
	}
}

static void end(struct booked *booked)
{
	struct granted *granted = &worker_of(booked)->granted;

	grant_book_remove(booked);
	list_append(&granted->ended, &booked->link);
	granted->review.run = review_ended;
	task_schedule(&granted->review);
}

bool granted_on_grant(struct worker *worker, struct reader *body)
{
	struct booked *booked = worker->budgets ? booked_decode(body) : NULL;

	if (!booked)
		return false;
	worker->granted.book.expire = end;
	grant_book_add(&worker->granted.book, booked, worker->budgets);
	if (worker->inquiries.open.count)
		review_clients(booked);
	return true;
}

bool granted_on_revocation(struct worker *worker, struct reader *body)
{
	struct booked *booked = table_get(&worker->granted.book.by_id, body->rest);

	if (booked)
		end(booked);
	review_ended(&worker->granted.review);
	return true;
}

/* Another worker may have taken the last byte, and a timer may be late. */
static bool holds(struct booked *booked)
{
	bool is_empty = booked->terms.bytes && atomic_load(&booked->tally->bytes) == 0;

	if (booked_is_in_force(booked) && is_empty)
		channel_send(
			&worker_of(booked)->keeper,
			&(struct packet){.type = FROM_WORKER_GRANT_SPENT, .body = slice_of(booked->terms.id)});
	if (booked_is_in_force(booked) && (is_empty || clock_boot() >= booked->terms.ends))
		end(booked);
	return booked_is_in_force(booked);
}

/* NULL if the grant does not count them. */
static _Atomic uint64_t *counter_of(const struct grant *grant, bool of_bytes)
{
	const struct booked *booked = booked_of(grant);

	if (!booked || !(of_bytes ? booked->terms.bytes : booked->terms.uses))
		return NULL;
	return of_bytes ? &booked->tally->bytes : &booked->tally->uses;
}

static uint64_t take(const struct reliance *reliance, bool of_bytes, uint64_t wanted)
{
	for (size_t i = 0; i < COUNT_OF(reliance->grants); i++)
		if (reliance->grants[i] && !holds(booked_of(reliance->grants[i])))
			return 0;
	for (size_t i = 0; i < COUNT_OF(reliance->grants); i++) {
		_Atomic uint64_t *left = counter_of(reliance->grants[i], of_bytes);
		uint64_t taken = left ? tally_take(left, wanted) : wanted;
		for (size_t j = 0; taken < wanted && j < i; j++)
			if ((left = counter_of(reliance->grants[j], of_bytes)))
				atomic_fetch_add(left, wanted - taken);
		wanted = taken;
	}
	return wanted;
}

bool granted_take_use(const struct reliance *reliance)
{
	return take(reliance, false, 1) == 1;
}

void granted_return_use(const struct reliance *reliance)
{
	for (size_t i = 0; i < COUNT_OF(reliance->grants); i++) {
		_Atomic uint64_t *left = counter_of(reliance->grants[i], false);
		if (left)
			atomic_fetch_add(left, 1);
	}
}

size_t granted_take_bytes(const struct reliance *reliance, size_t wanted)
{
	size_t taken = (size_t)take(reliance, true, wanted);

	for (size_t i = 0; i < COUNT_OF(reliance->grants); i++)
		if (counter_of(reliance->grants[i], true))
			holds(booked_of(reliance->grants[i]));
	return taken;
}

void granted_release(struct granted *granted)
{
	task_cancel(&granted->review);
	LIST_EACH (booked, struct booked, link, &granted->ended)
		booked_free(booked);
	grant_book_release(&granted->book);
}
