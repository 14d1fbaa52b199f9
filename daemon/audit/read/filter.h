/* Which calls a reader wants. The zero filter lets every call pass. */
#pragma once

#include "daemon/audit/read/entry.h"
#include "policy/net/target.h"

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
	struct audit_label labels[AUDIT_FILTER_LABELS_MAX];
	size_t label_count;
	int64_t since, until; /* wall times: from the first, and before the second; or 0 */
};

bool audit_filter_passes(const struct audit_filter *filter, const struct audit_entry *call);
