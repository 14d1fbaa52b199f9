#include "daemon/keeper/workers/slots.h"

#include "base/memory.h"
#include "base/os/file.h"

#include <stdio.h>
#include <stdlib.h>

enum {
	SPARE_SLOTS = 4096
};

bool slots_open(struct slots *slots, struct error *error)
{
	SCOPED(fd_close) int fd = budgets_create(error);

	if (fd < 0)
		return false;
	slots->budgets = budgets_map(fd);
	if (!slots->budgets)
		return error_set_errno(error, "cannot map shared memory");
	slots->fd = fd_steal(&fd);
	slots->taken[BUDGET_OF_UNIDENTIFIED] = true;
	return true;
}

void slots_close(struct slots *slots)
{
	if (!slots->budgets)
		return;
	slots_keep(slots, NULL);
	budgets_unmap(STEAL(slots->budgets));
	fd_close(&slots->fd);
}

struct slot *slots_find(const struct slots *slots, const struct sandbox *sandbox)
{
	return table_get(&slots->by_name, slice_of(sandbox->name));
}

/*
 * Numbers are handed out in a circle, so that the workers have stopped using a freed slot before it
 * is reused. The circle is kept small, because a slot that has been used keeps its memory.
 */
static struct slot *slot_new(struct slots *slots, const struct sandbox *sandbox)
{
	uint32_t round = (uint32_t)size_min(slots->by_name.count + SPARE_SLOTS, BUDGET_SLOTS);
	struct slot *slot = NEW(struct slot);

	do
		slots->next = (slots->next + 1) % round;
	while (slots->taken[slots->next]);
	slot->number = slots->next;
	slots->taken[slot->number] = true;
	slot->counters_row = metric_rows_enter(&slots->metric_rows, sandbox);
	budget_reset(budgets_at(slots->budgets, slot->number), slot->counters_row);
	if (slot->number > slots->highest)
		slots->highest = slot->number;
	snprintf(slot->name, sizeof slot->name, "%s", sandbox->name);
	table_put(&slots->by_name, slice_of(slot->name), slot);
	return slot;
}

bool slots_give(struct slots *slots, struct snapshot *snapshot, const struct sandbox *sandbox,
                struct error *error)
{
	const struct slot *slot = slots_find(slots, sandbox);

	if (!slot && slots->by_name.count == BUDGET_SLOTS - 1)
		return error_set(error, "one daemon serves at most %d sandboxes", BUDGET_SLOTS - 1);
	snapshot->sandbox_credentials[sandbox->index].budget =
		(slot ? slot : slot_new(slots, sandbox))->number;
	return true;
}

bool slots_assign(struct slots *slots, struct snapshot *snapshot, struct error *error)
{
	POLICY_EACH_SANDBOX (sandbox, snapshot->policy)
		if (!slots_give(slots, snapshot, sandbox, error))
			return false;
	return true;
}

void slots_drop(struct slots *slots, const struct sandbox *sandbox)
{
	struct slot *slot = slots_find(slots, sandbox);

	if (!slot)
		return;
	table_remove(&slots->by_name, slice_of(slot->name));
	slots->taken[slot->number] = false;
	free(slot);
}

void slots_keep(struct slots *slots, const struct policy *policy)
{
	struct table kept = {0};
	struct slot *slot;

	TABLE_EACH (slot, &slots->by_name) {
		if (policy && policy_sandbox(policy, slice_of(slot->name))) {
			table_put(&kept, slice_of(slot->name), slot);
		} else {
			slots->taken[slot->number] = false;
			free(slot);
		}
	}
	table_release(&slots->by_name);
	slots->by_name = kept;
}

void slots_forget_worker(struct slots *slots, unsigned worker)
{
	for (uint32_t number = 0; number <= slots->highest; number++)
		budget_forget_worker(budgets_at(slots->budgets, number), worker);
}
