/* Selects calls by sandbox, host, secret, package, label and time. Zeroed, it passes every call. */
#pragma once

#include "daemon/audit/read/entry.h"
#include "policy/net/target.h"
#include "policy/packages/package_rules.h"

enum {
	AUDIT_FILTER_LABELS_MAX = 16
};

struct audit_label {
	struct slice key, value;
};

/* The slices are borrowed. */
struct audit_filter {
	struct slice sandbox, secret;
	struct host host;
	bool denied;
	const struct package_list *packages; /* or NULL */
	struct audit_label labels[AUDIT_FILTER_LABELS_MAX];
	size_t label_count;
	int64_t since, until; /* wall times, or 0 for no bound; `until` is exclusive */
};

bool audit_filter_passes(const struct audit_filter *filter, const struct audit_entry *call);
