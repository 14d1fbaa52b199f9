/* Finds out whether the present configuration would give a recorded call another verdict. */
#pragma once

#include "daemon/audit/review/rejudge.h"
#include "daemon/audit/show/view.h"

enum replay_result {
	REPLAY_SAME,
	REPLAY_CHANGED,
	REPLAY_SKIPPED, /* the configuration did not decide it, or its record says too little */
};

/* Sets `*now` for REPLAY_CHANGED. Not for `admin` records. */
MUST_USE enum replay_result replay_call(const struct policy *policy, const struct audit_entry *call,
                                        struct judgement *now);

/* Each adds one line: the call as `log` shows it, followed by the new verdict. */
void replay_write_json(struct buffer *out, const struct audit_entry *call, struct judgement now);
void replay_write_text(struct buffer *out, const struct audit_entry *call, struct judgement now,
                       struct audit_columns *columns);
