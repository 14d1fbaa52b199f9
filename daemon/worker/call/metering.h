/* Charges a call's tokens to its sandbox as the model reports them, and puts them in its record. */
#pragma once

#include "daemon/audit/record.h"
#include "daemon/wire/http/message.h"
#include "policy/inspect/metered.h"

struct metering;
struct scanner;
struct tenant;

/* It lives in `arena`, borrows the tenant, and must be ended. `format` is one of the three. */
struct metering *metering_new(struct arena *arena, const struct tenant *tenant,
                              enum meter_kind format, const struct message *request);

/* The request's head has left, so the model may be at work. */
void metering_note_sent(struct metering *metering);

/* The final head of the answer, or a 101. */
void metering_receive(struct metering *metering, const struct message *response);

/* Bytes that pass. False if they would begin a further turn on a WebSocket, with no tokens left. */
MUST_USE bool metering_read_request(struct metering *metering, struct slice data,
                                    struct failure *failure);
MUST_USE bool metering_read_answer(struct metering *metering, struct slice data,
                                   struct failure *failure);

enum metering_end {
	METERING_UNASKED, /* the origin was never given the whole request */
	METERING_CUT,
	METERING_WHOLE
};

/* Charges the rest, and fills in the outcome, which then borrows from the arena. `scanner` knows
 * the secrets that the answer could hold, or is NULL. */
void metering_end(struct metering *metering, enum metering_end end, const struct scanner *scanner,
                  struct audit_outcome *outcome);

/* The bytes of memory that it uses to decompress the bodies. */
size_t metering_held(const struct metering *metering);
