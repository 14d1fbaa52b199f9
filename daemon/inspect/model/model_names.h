/*
 * Finds the models that a call to a model service names, and adds each to the inspection as an act.
 * Every service is searched in every place, since several of them take the others' formats.
 */
#pragma once

#include "daemon/inspect/inspection.h"

enum {
	MODEL_DEPTH_MAX = 16
};

/* Set `inspection`, and zero the rest. */
struct model_names {
	struct inspection *inspection;
	bool has_main; /* a name stood where it chooses the call's model, so no default applies */

	/* Private. */
	struct json_listener listener;
	const struct model_key *keys[MODEL_DEPTH_MAX]; /* that led to the value at each depth */
	bool is_keyed[MODEL_DEPTH_MAX], is_exact[MODEL_DEPTH_MAX];
};

void model_names_read_path(struct model_names *names, struct slice path);
void model_names_read_query(struct model_names *names, struct slice query);

/* Listens to one document. Call it again for the next. */
void model_names_listen(struct model_names *names, struct json_pass *json);

void model_names_add(struct model_names *names, const char *place, struct slice name);

/* Adds the act for a model that cannot be known, which is always refused. */
void model_names_doubt(struct model_names *names, const char *why);
