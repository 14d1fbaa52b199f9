/* Calls as CSV (RFC 4180), in which no spreadsheet finds a formula and no terminal a control. */
#pragma once

#include "base/buffer.h"
#include "daemon/audit/read/entry.h"

void csv_add_heading(struct buffer *out);
void csv_add_call(struct buffer *out, const struct audit_entry *call);
