/* Small queries about a recorded call, which the commands that review a log share. */
#pragma once

#include "daemon/audit/read/entry.h"
#include "policy/decide/reason.h"

/* How many calls the record stands for. */
static inline uint64_t facts_count(const struct audit_entry *call)
{
	return call->count ? call->count : 1;
}

/* Adds without wrapping, because the numbers come from files and origins and may be huge. */
static inline void sum_add(uint64_t *sum, uint64_t more)
{
	if (__builtin_add_overflow(*sum, more, sum))
		*sum = UINT64_MAX;
}

static inline bool facts_is_admin(const struct audit_entry *call)
{
	return slice_equal(call->kind, SLICE("admin"));
}

static inline bool facts_is_lookup(const struct audit_entry *call)
{
	return slice_equal(call->kind, SLICE("dns"));
}

static inline bool facts_is_request(const struct audit_entry *call)
{
	return slice_equal(call->kind, SLICE("http"));
}

static inline bool facts_has_flag(const struct audit_entry *call, const char *flag)
{
	return call->flags.count && audit_names_have(call->flags, slice_of(flag));
}

/* Returns REASON_NONE if the record has no reason, or a reason that this version does not know. */
static inline enum reason facts_reason(const struct audit_entry *call)
{
	enum reason reason;

	return call->reason.length && reason_parse(call->reason, &reason) ? reason : REASON_NONE;
}

static inline bool facts_has_reason(const struct audit_entry *call, enum reason reason)
{
	return call->reason.length && slice_equal(call->reason, slice_of(reason_info(reason)->name));
}

static inline bool facts_only_reads(struct slice method)
{
	return slice_equal(method, SLICE("GET")) || slice_equal(method, SLICE("HEAD"));
}

struct model_usage {
	struct slice model; /* borrowed from `detail`, with JSON escapes not decoded */
	uint64_t input, output;
};

/* False if the call's `detail` counts no tokens. */
MUST_USE bool facts_usage(const struct audit_entry *call, struct model_usage *usage);

/* Whether the call performed more acts than its `detail` lists. */
bool facts_omit_acts(const struct audit_entry *call);

/* Compares slices for qsort(), so that the same log always gives the same output. */
int facts_compare(struct slice a, struct slice b);
