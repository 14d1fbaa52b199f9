/* Reads the clocks. Times and durations are milliseconds, unless a name says otherwise. */
#pragma once

#include "base/buffer.h"

#define SECOND INT64_C(1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* The monotonic clock, which all processes share. Use it for deadlines, durations and budgets. */
int64_t clock_steady(void);
int64_t clock_steady_microseconds(void);

/* Like clock_steady(), but it also runs while the machine sleeps. Use it for token lifetimes. */
int64_t clock_boot(void);

/* The time since 1970. Use it for records and certificates. */
int64_t clock_wall(void);

/* Writes a wall time as 2026-12-25T10:00:00.123Z. It reads no time zone file. */
void clock_format(struct buffer *out, int64_t wall);
