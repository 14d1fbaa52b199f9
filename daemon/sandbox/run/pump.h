/* Copies bytes from one descriptor to another, no faster than that takes them. It owns neither. */
#pragma once

#include "daemon/io/loop.h"

#include <stddef.h>

/* The zero pump is stopped. */
struct pump {
	int from, to;
	/* Runs from the loop, once the pump has stopped itself. It may free the pump. */
	void (*ended)(struct pump *pump, bool failed);
	struct watch watch;
	struct task task;
	size_t start, end;
	char bytes[16 * 1024];
};

/* Set the first three fields before. A pump that was stopped goes on where it was. */
void pump_start(struct pump *pump);
void pump_stop(struct pump *pump);
