/*
 * Collects the learned and refused calls that the present configuration does not decide, for `audit
 * suggest`. A want is a group of such calls that one rule could allow.
 */
#pragma once

#include "daemon/audit/review/suggest/doubts.h"
#include "daemon/audit/review/suggest/offers.h"

/* The calls that have the same method, and the same path apart from ids in it. */
struct want {
	struct slice method, path; /* as a rule spells them; empty for a tunnel or a lookup */
	uint64_t count;
	const struct doubt *doubt;           /* if any of the calls had one */
	const struct service_offer *service; /* that covers the first call, or NULL */
	bool is_covered[2];                  /* whether each form of that service covers every call */
	bool is_bound;                       /* an entry of that service would inspect the calls */
	bool needs_service;                  /* a rule would skip a check for provider fetches */
	bool is_settled;                     /* a service or a wider rule covers it */
	bool is_wide;                        /* a star in its path replaces many names */
	struct want *next;
};

/* What one sandbox wants of one origin. */
struct site_wants {
	struct slice origin; /* as a rule spells it; a bare name for a lookup */
	struct slice host;
	bool is_tunnel, is_lookup;
	bool has_suspect;
	struct want *wants;
	struct site_wants *next;
};

struct sandbox_wants {
	struct slice name;
	const struct sandbox *sandbox; /* NULL if the file lacks it */
	struct site_wants *sites;
	size_t count;
	struct sandbox_wants *next;
};

/* Set `policy`, which may be NULL, and `offers`. Both are borrowed. */
struct wants {
	const struct policy *policy;
	const struct offers *offers;
	struct arena arena;
	struct table sandbox_names, site_names, want_names;
	struct sandbox_wants *sandboxes;
	size_t bytes;
	uint64_t left_out; /* calls that were dropped because a size limit was reached */
};

void wants_add(struct wants *wants, const struct audit_entry *call);

/* Call this after the last call. It adds the doubts that come from comparing calls. */
void wants_finish(struct wants *wants);

void wants_release(struct wants *wants);
