/* Resolves the host names of allowed calls with c-ares, and caches the answers. */
#pragma once

#include "daemon/io/loop.h"
#include "daemon/wire/failure.h"
#include "daemon/worker/dial/hosts_file.h"
#include "policy/decide/decide.h"

struct tenant;

struct resolver;

struct lookup {
	struct answer answer;   /* set when the wait ends; empty if the name did not resolve */
	struct failure failure; /* why the answer is empty */
	struct link link;
	struct task *task;
};

/* Reads files, so call it before the process is confined. */
MUST_USE struct resolver *resolver_new(struct error *error);
void resolver_free(struct resolver *resolver);

/* If `servers` has changed, the cache is emptied and lookups in progress start again. */
void resolver_configure(struct resolver *resolver, const char *servers, struct slice hosts_file);

/*
 * Resolves the permit's host, or its parent proxy if it has one. No other code sends a DNS query. A
 * query for the permit's host is charged to the tenant, unless the cache answers it. Fills in the
 * lookup before it returns, or else does so later and schedules `task`.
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
