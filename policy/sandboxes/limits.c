#include "policy/sandboxes/limits.h"

#define NAMED(name) name, "limits." name " is spent"

const struct limit_info *limit_info(enum limit limit)
{
	static const struct limit_info infos[LIMIT_COUNT] = {
		[LIMIT_REQUESTS] = {NAMED("requests"), false},
		[LIMIT_SENT] = {NAMED("sent"), true},
		[LIMIT_RECEIVED] = {NAMED("received"), true},
		[LIMIT_MODEL_TOKENS] = {NAMED("model_tokens"), false},
		[LIMIT_WILDCARD_NAMES] = {NAMED("wildcard_names"), true},
	};

	return &infos[limit];
}
