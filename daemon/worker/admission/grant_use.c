#include "daemon/worker/admission/grant_use.h"

#include "base/os/clock.h"
#include "daemon/ipc/messages.h"

static struct grant_use *grant_use_of(const struct active_grant *active_grant)
{
	return CONTAINER_OF(active_grant->table, struct grant_use, table);
}

static void review_ended(struct task *task)
{
	struct grant_use *grant_use = CONTAINER_OF(task, struct grant_use, review);

	while (grant_use->ended.first) {
		struct active_grant *active_grant =
			LIST_ITEM(grant_use->ended.first, struct active_grant, link);
		grant_use->changed(grant_use, active_grant->terms.sandbox, true);
		active_grant_free(active_grant);
	}
}

static void end(struct active_grant *active_grant)
{
	struct grant_use *grant_use = grant_use_of(active_grant);

	grant_table_remove(active_grant);
	list_append(&grant_use->ended, &active_grant->link);
	grant_use->review.run = review_ended;
	task_schedule(&grant_use->review);
}

bool grant_use_on_grant(struct grant_use *grant_use, struct budget *budgets, struct reader *body)
{
	struct active_grant *active_grant = budgets ? active_grant_decode(body) : NULL;

	if (!active_grant)
		return false;
	grant_use->table.expire = end;
	grant_table_add(&grant_use->table, active_grant, budgets);
	grant_use->changed(grant_use, active_grant->terms.sandbox, false);
	return true;
}

bool grant_use_on_revocation(struct grant_use *grant_use, struct reader *body)
{
	struct active_grant *active_grant = table_get(&grant_use->table.by_id, body->rest);

	if (active_grant)
		end(active_grant);
	review_ended(&grant_use->review);
	return true;
}

/* Ends a grant that is over: another worker may have taken its last byte, or its timer be late. */
static bool check_in_force(struct active_grant *active_grant)
{
	bool is_empty = active_grant->terms.bytes && atomic_load(&active_grant->balance->bytes) == 0;

	if (active_grant_is_in_force(active_grant) && is_empty)
		channel_send(grant_use_of(active_grant)->keeper,
		             &(struct packet){.type = FROM_WORKER_GRANT_SPENT,
		                              .body = slice_of(active_grant->terms.id)});
	if (active_grant_is_in_force(active_grant) &&
	    (is_empty || clock_boot() >= active_grant->terms.ends))
		end(active_grant);
	return active_grant_is_in_force(active_grant);
}

/* The grant's counter of bytes or of uses. NULL if the grant sets no such bound. */
static _Atomic uint64_t *counter_of(const struct grant *grant, bool of_bytes)
{
	const struct active_grant *active_grant = active_grant_of(grant);

	if (!active_grant || !(of_bytes ? active_grant->terms.bytes : active_grant->terms.uses))
		return NULL;
	return of_bytes ? &active_grant->balance->bytes : &active_grant->balance->uses;
}

static uint64_t take(const struct used_grants *used, bool of_bytes, uint64_t wanted)
{
	for (size_t i = 0; i < COUNT_OF(used->grants); i++)
		if (used->grants[i] && !check_in_force(active_grant_of(used->grants[i])))
			return 0;
	for (size_t i = 0; i < COUNT_OF(used->grants); i++) {
		_Atomic uint64_t *left = counter_of(used->grants[i], of_bytes);
		uint64_t taken = left ? grant_balance_take(left, wanted) : wanted;
		for (size_t j = 0; taken < wanted && j < i; j++)
			if ((left = counter_of(used->grants[j], of_bytes)))
				atomic_fetch_add(left, wanted - taken);
		wanted = taken;
	}
	return wanted;
}

bool grant_use_take(const struct used_grants *used)
{
	return take(used, false, 1) == 1;
}

void grant_use_return(const struct used_grants *used)
{
	for (size_t i = 0; i < COUNT_OF(used->grants); i++) {
		_Atomic uint64_t *left = counter_of(used->grants[i], false);
		if (left)
			atomic_fetch_add(left, 1);
	}
}

size_t grant_use_take_bytes(const struct used_grants *used, size_t wanted)
{
	size_t taken = (size_t)take(used, true, wanted);

	for (size_t i = 0; i < COUNT_OF(used->grants); i++)
		if (counter_of(used->grants[i], true))
			check_in_force(active_grant_of(used->grants[i]));
	return taken;
}

void grant_use_release(struct grant_use *grant_use)
{
	task_cancel(&grant_use->review);
	LIST_EACH (active_grant, struct active_grant, link, &grant_use->ended)
		active_grant_free(active_grant);
	grant_table_release(&grant_use->table);
}
