/*
 * Decides which calls use a model's tokens. The service catalogue defines this for every sandbox,
 * no matter which rule allows the call.
 */
#pragma once

#include "policy/rules/rule_set.h"

enum {
	MODEL_NAME_MAX = 95
};

enum meter_kind {
	METER_FREE, /* uses no tokens; must come first */
	METER_ANTHROPIC,
	METER_OPENAI,
	METER_GEMINI,
	METER_BEDROCK,
	METER_UNSEEN, /* may use tokens that no answer reports, as a batch or a tunnel does */
	METER_KIND_COUNT
};

static inline bool meter_is_format(enum meter_kind kind)
{
	return kind != METER_FREE && kind != METER_UNSEEN;
}

/* One service's routes that have no known format for usage. */
struct unmetered_routes {
	const struct rule_set *unseen, *free;
};

struct metered_routes {
	const struct rule_set
		*sets[METER_KIND_COUNT];             /* of all services together; NULL for METER_FREE */
	const struct unmetered_routes *services; /* one for each service that has `unseen` routes */
	size_t service_count;
};

/* The key in a service's file: "anthropic". */
const char *meter_kind_name(enum meter_kind kind);

/* Pure. Any spelling that an origin could take for a route counts as that route. */
enum meter_kind metered_kind_of(const struct metered_routes *routes, const struct target *target);

/* Whether the text looks like a model's name, which needs no escape in JSON or in a metric. */
bool model_name_is_valid(struct slice name);
