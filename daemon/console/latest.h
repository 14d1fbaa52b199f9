/*
 * Keeps the latest calls as JSON for the page, numbered from 1. Refused and flagged calls are kept
 * in a separate group, so that ordinary calls do not push them out. Set `catalogue`, and zero the
 * rest.
 */
#pragma once

#include "base/buffer.h"
#include "base/list.h"
#include "daemon/audit/read/entry.h"
#include "policy/policy.h"

struct call_group {
	struct list calls;
	size_t bytes;
};

struct latest {
	const struct policy *catalogue; /* for its model providers */
	struct list calls;              /* of both groups, oldest first */
	struct call_group ordinary, notable;
	uint64_t count; /* of all that were ever added */
};

void latest_add(struct latest *latest, const struct audit_entry *call);

/* Adds the calls with a number above `after`, as items of a JSON array. That is 4 MiB at most. */
void latest_write(struct buffer *out, const struct latest *latest, uint64_t after);

void latest_release(struct latest *latest);
