#include "policy/file/sandbox/limit_defaults.h"

#include "base/os/clock.h"

enum {
	CONNECTIONS_DEFAULT = 4096
};

void limits_inherit(struct limits *limits, const struct limits *from)
{
	if (limits->connections == 0)
		limits->connections = from->connections;
	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
		if (limits->on[limit].period == 0)
			limits->on[limit] = from->on[limit];
}

struct limits limits_with_defaults(struct limits limits)
{
	static const struct limits defaults = {CONNECTIONS_DEFAULT,
	                                       {[LIMIT_WILDCARD_NAMES] = {4096, HOUR}}};

	limits_inherit(&limits, &defaults);
	return limits;
}
