/* What the processes of a run can be limited in, and how an amount of each is written. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#include <stdint.h>

enum resource {
	RESOURCE_MEMORY,    /* in bytes */
	RESOURCE_PROCESSES, /* threads count too */
	RESOURCE_CPUS,      /* in thousandths of a CPU */
	RESOURCE_TIME,      /* in milliseconds */
	RESOURCE_TMP,       /* in bytes */
	RESOURCE_COUNT
};

enum {
	RESOURCE_ONE_CPU = 1000
};

/* Returns its key under `limits`. */
const char *resource_name(enum resource resource);

/* Returns RESOURCE_COUNT for an unknown name. */
enum resource resource_find(struct slice name);

/* "none" gives 0. An error starts with `label`, the option or the key as the user wrote it. */
MUST_USE bool resource_parse(enum resource resource, const char *label, struct slice text,
                             uint64_t *amount, struct error *error);
