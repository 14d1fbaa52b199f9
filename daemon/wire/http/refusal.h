/*
 * Composes the answer to a call that is refused or fails, from nothing but what the sandbox sent.
 */
#pragma once

#include "base/arena.h"
#include "daemon/wire/http/message.h"
#include "policy/net/target.h"

struct refusal {
	struct failure failure;
	const char *sandbox;         /* NULL if it is unknown */
	const struct target *target; /* NULL if the request's target could not be read */
	const char *deny_rule;       /* for REASON_DENIED, if a rule decided */
	const char *skipped_service; /* the service whose fetch check a rule would skip, or NULL */
	const char *id;              /* the audit record's id */
	bool may_ask;    /* the sandbox can ask keymoat.internal for a rule that would allow the call */
	bool of_connect; /* answers a CONNECT: clients drop the body, so the phrase has the rule */
};

struct refusal_answer {
	struct message response;
	struct slice body;
	struct slice message;  /* the body's `message` */
	struct slice sentence; /* the same without "keymoat: " in front */
};

/* All of the result lives in `arena`. */
struct refusal_answer refusal_compose(const struct refusal *refusal, struct arena *arena);
