/*
 * What the file allows and no call needs. All that it lists can go at once, and each of the calls
 * keeps its verdict. `deny` and `ask` rules guard against calls that never came, so none is listed;
 * nor is an entry that narrows what something else allows.
 */
#pragma once

#include "daemon/audit/read/entry.h"
#include "policy/policy.h"

/* Set `policy`, which it borrows, and leave the rest zero. */
struct unused {
	const struct policy *policy;
	struct arena arena;
	struct table marks;
};

struct unused_item {
	const struct sandbox *sandbox; /* whose list has it; NULL for a secret that none holds */
	const char *kind;              /* "rule", "service", "secret", "git", "graphql" or "mcp" */
	const char *text, *source;
	const char *instead; /* a narrower item that would do, or NULL */
};

void unused_add(struct unused *unused, const struct audit_entry *call);

/* Calls back for each item, in the order of the file. */
typedef void unused_callback(const struct unused_item *item, void *context);
void unused_list(struct unused *unused, unused_callback *callback, void *context);

void unused_release(struct unused *unused);
