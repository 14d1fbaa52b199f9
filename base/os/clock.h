/* Clocks. Times and durations are milliseconds in an int64_t unless the name says otherwise. */
#pragma once

#include "base/buffer.h"

#define SECOND INT64_C(1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* Never jumps, and is the same in every process: for deadlines, durations and budgets. */
int64_t clock_steady(void);
int64_t clock_steady_microseconds(void);

/* As clock_steady(), but it also runs while the machine sleeps: for the lives of tokens. */
int64_t clock_boot(void);

/* Since 1970: for records and certificates. */
int64_t clock_wall(void);

/* Writes a wall time as 2026-12-25T10:00:00.123Z. It reads no time zone file. */
void clock_format(struct buffer *out, int64_t wall);
