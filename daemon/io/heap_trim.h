/*
 * Returns the process's free memory to the system every few seconds. By itself, malloc() returns
 * only the top of the heap, so one small block there would keep all the memory of an earlier burst.
 */
#pragma once

#include "daemon/io/loop.h"

/* Takes over the timer. timer_release() stops it. */
void heap_trim_start(struct timer *timer);
