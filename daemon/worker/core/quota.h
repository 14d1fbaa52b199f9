/*
 * Spends a sandbox's budgets, and with them those of its ancestors. What one of them refuses is
 * taken from none. Each failure is REASON_OVER_BUDGET, and says how long to wait.
 */
#pragma once

#include "daemon/wire/failure.h"
#include "policy/decide/decide.h"

struct tenant;

/* Whether the sandbox or an ancestor sets this limit. */
bool quota_applies(const struct tenant *tenant, enum limit limit);

/* What a call or a tunnel asks for at its start. */
struct demand {
	uint64_t sent;    /* the bytes that the sandbox has chosen so far */
	uint64_t to_send; /* those it has announced, which must fit and are charged as they come */
	enum meter_kind meter;
};

/* Takes one request and `sent`, if there is also something left to receive, and a token for a
 * model. Under a limit on tokens, a call whose tokens would go unseen is refused for good. */
MUST_USE bool quota_admit(const struct tenant *tenant, const struct demand *demand,
                          struct failure *failure);

/* Whether the budgets could meet the demand now. It takes nothing. */
MUST_USE bool quota_has_room(const struct tenant *tenant, const struct demand *demand,
                             struct failure *failure);

/* Takes as much of `data` as is left, and cuts it to that. False if it had to be cut. */
MUST_USE bool quota_take(const struct tenant *tenant, enum limit limit, struct slice *data,
                         struct failure *failure);

/* Counts tokens that a model has used, and says whether any are left. */
bool quota_spend_tokens(const struct tenant *tenant, uint64_t tokens, struct failure *failure);

/* Charges one lookup of the permit's host to `limits.wildcard_names`, if that applies. */
MUST_USE bool quota_charge_name(const struct tenant *tenant, const struct permit *permit,
                                struct failure *failure);

/* Counts a connection on this worker. Two workers that race for the last place may both fail. */
MUST_USE bool quota_open_connection(const struct tenant *tenant, unsigned worker);
void quota_close_connection(const struct tenant *tenant, unsigned worker);
