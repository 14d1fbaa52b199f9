/* Copies bytes from one descriptor to another, with backpressure. It owns neither descriptor. */
#pragma once

#include "daemon/io/loop.h"

#include <stddef.h>

/* The zero pump is stopped. */
struct pump {
	int from, to;
	/* The loop calls this after the end of input or an error. It may free the pump. */
	void (*ended)(struct pump *pump, bool failed);
	struct watch watch;
	struct task task;
	size_t start, end;
	char bytes[16 * 1024];
};

/* Set `from`, `to` and `ended` first. A pump that was stopped resumes without losing bytes. */
void pump_start(struct pump *pump);
void pump_stop(struct pump *pump);
