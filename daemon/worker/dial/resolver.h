/* Turns the names of allowed calls into addresses, through c-ares, and keeps the answers. */
#pragma once

#include "daemon/io/loop.h"
#include "daemon/wire/failure.h"
#include "daemon/worker/dial/hosts_file.h"
#include "policy/decide/decide.h"

struct tenant;

struct resolver;

struct lookup {
	struct answer answer;   /* once it waits no more; empty if the name did not resolve */
	struct failure failure; /* behind an empty answer */
	struct link link;
	struct task *task;
};

/* Reads files, so it comes before confinement. */
MUST_USE struct resolver *resolver_new(struct error *error);
void resolver_free(struct resolver *resolver);

/* New `servers` empty the cache, and lookups that are under way start again. */
void resolver_configure(struct resolver *resolver, const char *servers, struct slice hosts_file);

/*
 * The only way to a name server. Finds the permit's host, and charges for a question that does go
 * out; or finds its parent proxy. Fills the lookup at once, or later and then schedules `task`.
 */
void resolver_find(struct resolver *resolver, const struct permit *permit,
                   const struct tenant *tenant, struct task *task, struct lookup *lookup);

static inline bool lookup_is_waiting(const struct lookup *lookup)
{
	return lookup->link.list != NULL;
}

static inline void lookup_cancel(struct lookup *lookup)
{
	list_remove(&lookup->link);
}
