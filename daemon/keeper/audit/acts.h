/* The `admin` record of a change to one sandbox. */
#pragma once

#include "base/buffer.h"

struct keeper;

struct act {
	const char *name;    /* "attach" */
	const char *user;    /* NULL if nobody asked */
	const char *sandbox; /* its labels are added, while it exists */
	struct slice rule;   /* may be empty */
	struct slice grant;  /* likewise */
	struct slice detail; /* a JSON object, or empty */
};

void act_record(struct keeper *keeper, struct act act);
