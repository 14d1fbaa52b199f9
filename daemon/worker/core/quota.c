#include "daemon/worker/core/quota.h"

#include "base/os/clock.h"
#include "daemon/worker/core/tenant.h"

enum {
	LINES_MAX = (1 + POLICY_ANCESTORS_MAX) * LIMIT_COUNT
};

struct bill {
	size_t count;
	struct charge charges[LINES_MAX];
	enum limit limits[LINES_MAX];
};

static void add_line(struct bill *bill, const struct tenant *payer, enum limit limit,
                     uint64_t amount, uint64_t room)
{
	const struct rate_limit *rate_limit = &payer->sandbox->limits.on[limit];

	if (rate_limit->period == 0)
		return;
	bill->limits[bill->count] = limit;
	bill->charges[bill->count++] = budget_charge(payer->budget, limit, rate_limit, amount, room);
}

/* The wait is the longest of those that stand in the way, so that one retry is enough. */
static bool refuse(const struct bill *bill, const struct charge *refused, struct failure *failure)
{
	int64_t now = loop_now(), longest = 0;

	for (size_t i = 0; i < bill->count; i++) {
		const struct charge *charge = &bill->charges[i];
		int64_t wait = charge_read(charge, now).wait;
		if (wait <= longest ||
		    (charge != refused && charge_left(charge, now) >= charge->amount + charge->room))
			continue;
		longest = wait;
		failure_set(failure, REASON_OVER_BUDGET, limit_info(bill->limits[i])->spent);
	}
	failure->retry_seconds = (unsigned)((longest + SECOND - 1) / SECOND);
	return false;
}

static bool pay(struct bill *bill, struct failure *failure)
{
	const struct charge *refused =
		bill->count ? charges_take(bill->charges, bill->count, loop_now()) : NULL;

	return !refused || refuse(bill, refused, failure);
}

bool quota_applies(const struct tenant *tenant, enum limit limit)
{
	for (const struct tenant *payer = tenant; payer; payer = payer->parent)
		if (payer->sandbox->limits.on[limit].period)
			return true;
	return false;
}

static void add_demand(struct bill *bill, const struct tenant *tenant, const struct demand *demand)
{
	for (const struct tenant *payer = tenant; payer; payer = payer->parent) {
		add_line(bill, payer, LIMIT_REQUESTS, 1, 0);
		add_line(bill, payer, LIMIT_SENT, demand->sent, demand->to_send);
		add_line(bill, payer, LIMIT_RECEIVED, 0, 1);
		if (demand->meter != METER_FREE)
			add_line(bill, payer, LIMIT_MODEL_TOKENS, 0, 1);
	}
}

bool quota_has_room(const struct tenant *tenant, const struct demand *demand,
                    struct failure *failure)
{
	struct bill bill = {0};

	add_demand(&bill, tenant, demand);
	for (const struct charge *charge = bill.charges; charge < bill.charges + bill.count; charge++)
		if (charge_left(charge, loop_now()) < charge->amount + charge->room)
			return refuse(&bill, charge, failure);
	return true;
}

bool quota_admit(const struct tenant *tenant, const struct demand *demand, struct failure *failure)
{
	bool needs_tokens = demand->meter != METER_FREE && quota_applies(tenant, LIMIT_MODEL_TOKENS);

	if (needs_tokens && demand->meter == METER_UNSEEN) {
		*failure = (struct failure){
			REASON_OVER_BUDGET,
			"limits.model_tokens is set, and the tokens of this call cannot be counted", 403, 0};
		return false;
	}
	if (!quota_applies(tenant, LIMIT_REQUESTS) && !quota_applies(tenant, LIMIT_SENT) &&
	    !quota_applies(tenant, LIMIT_RECEIVED) && !needs_tokens)
		return true;

	struct bill bill = {0};
	add_demand(&bill, tenant, demand);
	return pay(&bill, failure);
}

bool quota_take(const struct tenant *tenant, enum limit limit, struct slice *data,
                struct failure *failure)
{
	if (!quota_applies(tenant, limit))
		return true;
	for (bool fits = true;; fits = false) {
		struct bill bill = {0};
		for (const struct tenant *payer = tenant; payer; payer = payer->parent)
			add_line(&bill, payer, limit, data->length, 0);
		if (pay(&bill, failure))
			return fits;
		for (size_t i = 0; i < bill.count; i++) {
			uint64_t left = charge_left(&bill.charges[i], loop_now());
			if (left < data->length)
				data->length = (size_t)left;
		}
	}
}

bool quota_spend_tokens(const struct tenant *tenant, uint64_t tokens, struct failure *failure)
{
	struct bill bill = {0};

	/* A call also ends during the reload that removes its sandbox. */
	for (const struct tenant *payer = tenant; payer; payer = payer->parent)
		if (payer->sandbox)
			add_line(&bill, payer, LIMIT_MODEL_TOKENS, 0, 1);
	for (size_t i = 0; i < bill.count; i++)
		charge_add(&bill.charges[i], tokens, loop_now());
	return pay(&bill, failure);
}

bool quota_charge_name(const struct tenant *tenant, const struct permit *permit,
                       struct failure *failure)
{
	struct slice name = host_slice(&permit->target->origin.host);
	size_t chosen = permit_chosen_bytes(permit);
	struct bill bill = {0};

	if (chosen == 0)
		return true;
	for (const struct tenant *payer = tenant; payer; payer = payer->parent)
		add_line(&bill, payer, LIMIT_WILDCARD_NAMES,
		         budget_knows_name(payer->budget, name) ? 1 : chosen, 0);
	if (!pay(&bill, failure))
		return false;
	for (const struct tenant *payer = tenant; payer; payer = payer->parent)
		budget_learn_name(payer->budget, name);
	return true;
}

bool quota_open_connection(const struct tenant *tenant, unsigned worker)
{
	for (const struct tenant *payer = tenant; payer; payer = payer->parent) {
		if (budget_open_connection(payer->budget, worker, payer->sandbox->limits.connections))
			continue;
		for (; tenant != payer; tenant = tenant->parent)
			budget_close_connection(tenant->budget, worker);
		return false;
	}
	return true;
}

void quota_close_connection(const struct tenant *tenant, unsigned worker)
{
	for (const struct tenant *payer = tenant; payer; payer = payer->parent)
		budget_close_connection(payer->budget, worker);
}
