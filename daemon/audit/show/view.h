/* Formats a call as JSON or as text. Each function adds one line, which is safe to print. */
#pragma once

#include "base/buffer.h"
#include "daemon/audit/read/entry.h"

void audit_view_json(struct buffer *out, const struct audit_entry *call);

/* The greatest width of each column so far, which keeps later lines aligned. Start at zero. */
struct audit_columns {
	size_t sandbox, method;
	bool coloured; /* may be set */
};

void audit_view_text(struct buffer *out, const struct audit_entry *call,
                     struct audit_columns *columns);
