/* Reads the routes in a service file, and turns them into rules for one use of the service. */
#pragma once

#include "policy/file/loader.h"

/* Reads a list of routes. A route on a mirror has a path and no host. */
MUST_USE bool routes_read(struct loader *loader, const struct node *list, enum rule_use use,
                          bool is_on_mirror, struct routes *routes);

/* Reads a list into the element of `kinds` whose route_kind_name() is the current key. */
MUST_USE bool routes_read_kind(struct loader *loader, const struct node *value,
                               struct routes *kinds, bool is_on_mirror);

/*
 * Returns the text of the route's rule below a mirror's `url`, or unchanged if `url` is NULL. The
 * text lasts until loading ends.
 */
struct slice route_expand(struct loader *loader, const struct route *route, const char *url);

/* A growing list of rules, which rules_builder_finish() turns into a set. */
struct rules_builder {
	enum rule_use use;
	struct rule *rules;
	size_t count, capacity;
};

/* Adds a rule for each route, below `url` unless that is NULL. */
MUST_USE bool rules_builder_add(struct loader *loader, struct rules_builder *rules,
                                const struct service_use *use, const struct routes *routes,
                                const char *url);

/* Adds the routes of one kind, on every host and mirror of the use. */
MUST_USE bool rules_builder_add_kind(struct loader *loader, struct rules_builder *rules,
                                     const struct service_use *use, enum route_kind kind);

/* `except` holds the exceptions to the rules, and may be NULL. */
const struct rule_set *rules_builder_finish(struct loader *loader,
                                            const struct rules_builder *rules,
                                            const struct rules_builder *except);
