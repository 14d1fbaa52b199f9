/* The learned and refused calls that today's file does not settle, gathered for `suggest`. */
#pragma once

#include "daemon/audit/review/suggest/doubts.h"
#include "daemon/audit/review/suggest/offers.h"

/* The calls with one method to one path, but for its ids. */
struct want {
	struct slice method, path; /* as a rule spells them; empty for a tunnel or a lookup */
	uint64_t count;
	const struct doubt *doubt;           /* if any of the calls had one */
	const struct service_offer *service; /* that covers the first call, or NULL */
	bool is_covered[2];                  /* every call, by each of its forms */
	bool is_bound;                       /* by an entry of that service */
	bool needs_service;                  /* a rule would skip a check for provider fetches */
	bool is_settled;                     /* a service or a wider rule stands for it */
	bool is_wide;                        /* it stands for many names */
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

/* Set `policy`, which may be NULL, and `offers`. It borrows both. */
struct wants {
	const struct policy *policy;
	const struct offers *offers;
	struct arena arena;
	struct table sandbox_names, site_names, want_names;
	struct sandbox_wants *sandboxes;
	size_t bytes;
	uint64_t left_out; /* calls that came once the caps were reached */
};

void wants_add(struct wants *wants, const struct audit_entry *call);

/* After the last call: casts the doubts that only the calls together give rise to. */
void wants_finish(struct wants *wants);

void wants_release(struct wants *wants);
