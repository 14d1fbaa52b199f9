/* Counts the tokens of a call to a model, charges them to the sandbox, and records them. */
#pragma once

#include "broker/filter.h"
#include "daemon/audit/record.h"
#include "daemon/wire/http/message.h"
#include "policy/inspect/metered.h"

struct inspection;
struct metering;
struct scanner;
struct tenant;

/* The result lives in `arena`, and needs no release unless metering_begin() is called. */
struct metering *metering_new(struct arena *arena);

/* Before metering_begin(): asks to be told of the request by an inspection that has not begun. */
void metering_listen(struct metering *metering, struct inspection *first);

/* Borrows the tenant, and needs metering_end(). meter_is_format() must be true for `format`. */
void metering_begin(struct metering *metering, const struct tenant *tenant, enum meter_kind format,
                    const struct message *request);

/* Reads a step from the front of `*data`, which is of the request. True if steps are left. */
MUST_USE bool metering_step_request(struct metering *metering, struct slice *data);

/*
 * For a compressed request, returns a filter that reads the rest of it in place of
 * metering_read_request(). It must not be fed after metering_end().
 */
MUST_USE struct filter *metering_request_filter(struct metering *metering);

/* The request's head has left, so the model may be at work. */
void metering_note_sent(struct metering *metering);

/*
 * Takes the final head of the answer, or a 101. For a compressed answer it returns a filter, which
 * reads the body in place of metering_read_answer(), and must not be fed after metering_end().
 */
MUST_USE struct filter *metering_receive(struct metering *metering, const struct message *response);

/*
 * Each takes a piece of a body. False if the piece would begin another turn on a WebSocket while
 * the sandbox has no tokens left.
 */
MUST_USE bool metering_read_request(struct metering *metering, struct slice data,
                                    struct failure *failure);
MUST_USE bool metering_read_answer(struct metering *metering, struct slice data,
                                   struct failure *failure);

enum metering_end {
	METERING_UNASKED, /* the origin was never given the whole request */
	METERING_CUT,
	METERING_WHOLE
};

/*
 * Charges the remaining tokens and fills in the outcome, which then borrows from the arena.
 * `scanner` finds the secrets that the answer could hold, and may be NULL.
 */
void metering_end(struct metering *metering, enum metering_end end, const struct scanner *scanner,
                  struct audit_outcome *outcome);

/* How much memory is in use to decompress the bodies. */
size_t metering_held(const struct metering *metering);
