/* Host patterns, such as *.example.com, and a map whose keys are such patterns. */
#pragma once

#include "base/error.h"
#include "policy/net/host.h"
#include "policy/store.h"

/* Which hosts a pattern covers, from the narrowest kind to the widest. */
enum rule_reach {
	RULE_EXACT,    /* example.com */
	RULE_BELOW,    /* *.example.com */
	RULE_ANY_NAME, /* * */
};

/* Sets `host` to the part after any wildcard. An international name is converted to ASCII. */
MUST_USE bool pattern_parse(struct slice text, enum rule_reach *reach, struct host *host,
                            struct error *error);

/* A zeroed map is empty and ready to use. */
struct pattern_map {
	struct table by_reach[RULE_ANY_NAME + 1];
};

void *pattern_map_get(const struct pattern_map *map, enum rule_reach reach, struct slice name);

/* `name` must last as long as the store. */
void pattern_map_put(struct store *store, struct pattern_map *map, enum rule_reach reach,
                     struct slice name, void *value);

/* Iterates over the patterns that cover a host or another pattern, narrowest first. */
struct pattern_cursor {
	enum rule_reach reach;
	struct slice name;
	bool done;
	bool skips_any; /* skip the pattern "*" */
};

/* The pattern "*" covers every name, but no address. */
static inline struct pattern_cursor pattern_cursor_at(const struct host *host)
{
	return (struct pattern_cursor){.name = host_slice(host), .skips_any = host_is_address(host)};
}

/* Returns the value of the next pattern that matches, or NULL after the last. */
void *pattern_map_next(const struct pattern_map *map, struct pattern_cursor *cursor);
