/* Hosts as the file writes them, wildcards included, and a map that has them as keys. */
#pragma once

#include "base/error.h"
#include "policy/net/host.h"
#include "policy/store.h"

/* From the narrowest to the widest. */
enum rule_reach {
	RULE_EXACT,    /* example.com */
	RULE_BELOW,    /* *.example.com */
	RULE_ANY_NAME, /* * */
};

/* `host` is what follows any wildcard, with an international spelling turned into ASCII. */
MUST_USE bool pattern_parse(struct slice text, enum rule_reach *reach, struct host *host,
                            struct error *error);

/* The zero map is empty and ready. */
struct pattern_map {
	struct table by_reach[RULE_ANY_NAME + 1];
};

void *pattern_map_get(const struct pattern_map *map, enum rule_reach reach, struct slice name);

/* `name` lasts as long as the store. */
void pattern_map_put(struct store *store, struct pattern_map *map, enum rule_reach reach,
                     struct slice name, void *value);

/* Walks the patterns that cover a host or another pattern, narrowest first. */
struct pattern_cursor {
	enum rule_reach reach;
	struct slice name;
	bool done;
	bool skips_any; /* leaves out a bare star */
};

/* A bare star covers no address. */
static inline struct pattern_cursor pattern_cursor_at(const struct host *host)
{
	return (struct pattern_cursor){.name = host_slice(host), .skips_any = host_is_address(host)};
}

/* NULL after the last. */
void *pattern_map_next(const struct pattern_map *map, struct pattern_cursor *cursor);
