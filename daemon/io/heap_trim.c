#include "daemon/io/heap_trim.h"

#include "base/os/clock.h"

#include <malloc.h>

enum {
	INTERVAL = 5 * SECOND
};

static void trim(struct timer *timer)
{
	malloc_trim(0);
	timer_set(timer, INTERVAL);
}

void heap_trim_start(struct timer *timer)
{
	/* Each call allocates and frees buffers. Returning that memory each time would be slow. */
	mallopt(M_TRIM_THRESHOLD, 4 * 1024 * 1024);
	mallopt(M_MMAP_THRESHOLD, 1024 * 1024);
	timer_init(timer, trim);
	timer_set(timer, INTERVAL);
}
