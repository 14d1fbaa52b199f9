/*
 * Parses the start of a push, up to its pack (gitprotocol-pack, "Reference Update Request"). It
 * accepts only what every server reads in the same way.
 */
#pragma once

#include "daemon/inspect/inspection.h"

/* The zero value is ready. */
struct git_push {
	enum push_stage {
		PUSH_START,
		PUSH_COMMANDS,
		PUSH_CERTIFICATE_HEAD,
		PUSH_SIGNED_COMMANDS,
		PUSH_SIGNATURE,
		PUSH_CERTIFICATE_END,
		PUSH_AFTER_COMMANDS,
		PUSH_OPTIONS,
		PUSH_PROBE,
		PUSH_PACK,
	} stage;
	size_t offset; /* where the next line starts in the body */
	bool wants_report, wants_band;
};

/* Reads the whole lines of `body` from `offset` on. Adds each ref and option to the inspection. */
MUST_USE enum progress git_push_read(struct git_push *push, struct inspection *inspection,
                                     struct slice body, bool is_whole, struct failure *failure);

/* Whether this is a valid name for a ref (git-check-ref-format) that starts with "refs/". */
bool git_ref_is_valid(struct slice name);
