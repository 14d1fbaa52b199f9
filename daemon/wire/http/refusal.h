/* The answer to a call that does not go through. It is made from what the sandbox sent alone. */
#pragma once

#include "base/arena.h"
#include "daemon/wire/http/message.h"
#include "policy/net/target.h"

struct refusal {
	struct failure failure;
	const char *sandbox;         /* NULL if it is unknown */
	const struct target *target; /* NULL if the request named none that could be read */
	const char *deny_rule;       /* for REASON_DENIED, if a rule decided */
	const char *skipped_service; /* whose check for provider fetches a rule would skip, or NULL */
	const char *id;              /* of the record */
	bool of_connect;             /* the rule goes in the phrase too, as clients drop this body */
};

struct refusal_answer {
	struct message response;
	struct slice body;
	struct slice sentence; /* the body's `message` */
};

/* All of the result lives in `arena`. */
struct refusal_answer refusal_compose(const struct refusal *refusal, struct arena *arena);
