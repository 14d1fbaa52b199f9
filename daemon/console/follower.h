/*
 * Follows the audit log, a little in each turn of the loop, and keeps totals and the latest calls.
 */
#pragma once

#include "daemon/audit/read/filter.h"
#include "daemon/audit/read/reader.h"
#include "daemon/audit/review/report/aggregator.h"
#include "daemon/console/latest.h"
#include "daemon/io/loop.h"

struct follower {
	struct audit_filter filter; /* without `since`: earlier calls show which hosts are new */
	int64_t since;
	struct audit_reader *reader;
	struct aggregator *aggregator;
	struct latest latest;
	struct task reading;
	struct timer pause;
	bool is_behind;
	struct error trouble; /* the last failure to read, or "" */
};

/* It borrows the filter's slices, and the catalogue. */
void follower_start(struct follower *follower, const char *folder,
                    const struct audit_filter *filter, const struct policy *catalogue);
void follower_stop(struct follower *follower);

/* Adds to an open JSON object all that is new to a page that has the calls up to number `after`. */
void follower_write(struct buffer *out, const struct follower *follower, uint64_t after);
