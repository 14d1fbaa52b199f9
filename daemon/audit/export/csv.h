/*
 * Formats calls as CSV (RFC 4180). Cells are escaped so that a spreadsheet sees no formula and a
 * terminal sees no control character.
 */
#pragma once

#include "base/buffer.h"
#include "daemon/audit/read/entry.h"

void csv_add_heading(struct buffer *out);
void csv_add_call(struct buffer *out, const struct audit_entry *call);
