/* Whether a pending request may be approved for its whole host, or for later runs too. */
#pragma once

#include "daemon/ipc/approval_request.h"

/* It owns its texts. */
struct wider_approval {
	char *host_rule; /* allows the call's method on the whole host; NULL if that is not offered */
	char *why_no_host_rule;
	char *why_not_kept; /* NULL if a rule that is kept for the project would allow the call */
};

MUST_USE struct wider_approval wider_approval_of(const struct sandbox *sandbox,
                                                 const struct approval_request *request);

void wider_approval_release(struct wider_approval *wider);
