/*
 * The head of a push, up to its pack (gitprotocol-pack, "Reference Update Request"). It takes only
 * what every server reads in one way.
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
	size_t offset; /* of the next line */
	bool wants_report, wants_band;
};

/* As an inspector's `read`. Adds each ref and option to the inspection. */
MUST_USE enum progress git_push_read(struct git_push *push, struct inspection *inspection,
                                     struct slice body, bool is_whole, struct failure *failure);

/* Whether a ref may have this name (git-check-ref-format), which starts with "refs/". */
bool git_ref_is_valid(struct slice name);
