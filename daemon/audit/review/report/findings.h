/* The part of the aggregator that detects findings. Zeroed structures are ready for use. */
#pragma once

#include "base/table.h"
#include "daemon/audit/read/entry.h"
#include "daemon/audit/review/report/report.h"

struct findings {
	struct arena arena;
	int64_t new_since;
	struct table noted;       /* of struct report_finding, by kind, sandbox and host */
	struct table rules;       /* of struct rule_record, by sandbox and rule */
	struct table known_hosts; /* of struct known_host, for each that a call has reached */
	size_t named[FOUND_KIND_COUNT];
	bool forgot_hosts;
};

/* What is kept for each sandbox. */
struct sandbox_watch {
	struct burst *burst;
	unsigned named[FOUND_KIND_COUNT]; /* its findings that name a host */
	struct report_finding *rest[FOUND_KIND_COUNT];
};

/* Some calls that one rule allowed. */
struct rule_calls {
	uint64_t count, sent;
	int64_t first, last;
	bool had_writes;
};

/* What is kept for each host of a sandbox. */
struct route_watch {
	uint64_t uploads, uploaded;
	/* Calls are summed here while their rule stays the same, which avoids a cache miss for each. */
	struct rule_record *rule;
	uint64_t rule_hash;
	struct rule_calls rule_calls;
	bool was_reached[2]; /* since `new_since`, and before */
};

/* A call, with the aggregator's state for its sandbox and its route. */
struct observed_call {
	const struct audit_entry *call;
	bool is_refused, is_lookup;
	struct slice sandbox_name; /* lasts as long as the findings */
	struct sandbox_watch *sandbox;
	struct route_watch *route; /* NULL if the table had no room for the host */
};

void findings_watch(struct findings *findings, const struct observed_call *observed);
void findings_remember(struct findings *findings, struct slice host);
void findings_report(const struct findings *findings, struct report *report);
void findings_release(struct findings *findings);

/* breadth.c implements these, and maintains `rules`. */
void breadth_watch(struct findings *findings, const struct observed_call *observed);
void breadth_flush(struct route_watch *route); /* for each route, before findings_report() */
void breadth_report(const struct findings *findings, struct report *report);
