/*
 * Finds what the configuration allows but no recorded call needs. All listed items can be removed
 * together without changing any call's verdict. `deny` and `ask` rules are never listed, because
 * they guard against calls that have not happened. Nor is an entry that narrows what something else
 * allows.
 */
#pragma once

#include "daemon/audit/read/entry.h"
#include "policy/policy.h"

/* Set `policy`, which is borrowed, and leave the rest zero. */
struct unused {
	const struct policy *policy;
	struct arena arena;
	struct table marks;
};

struct unused_item {
	const struct sandbox *sandbox; /* that lists the item; NULL for a secret that none holds */
	const char *kind;              /* "rule", "service", "secret", "git", "graphql" or "mcp" */
	const char *text, *source;
	const char *instead; /* a narrower item that would do, or NULL */
};

void unused_add(struct unused *unused, const struct audit_entry *call);

/* Calls back for each item, in the order of the file. */
typedef void unused_callback(const struct unused_item *item, void *context);
void unused_list(struct unused *unused, unused_callback *callback, void *context);

void unused_release(struct unused *unused);
