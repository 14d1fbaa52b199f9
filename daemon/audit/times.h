/* Parses the times in audit records, and the times that people type. */
#pragma once

#include "base/slice.h"

#include <stdint.h>

enum {
	AUDIT_TIME_LENGTH = sizeof "2026-12-25T10:00:00.123Z" - 1
};

/*
 * Converts an RFC 3339 time from 1970 on to a wall time. A space may replace the T. The offset, the
 * seconds or the whole time of day may be left out. A time without an offset is in UTC.
 */
MUST_USE bool audit_time_parse(struct slice text, int64_t *wall);
