/* The channels that conda's settings name. No I/O: policy/find/conda.c reads the files. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* Start from zero with an arena, add the sources from the highest priority down, then visit. */
struct condarc {
	struct arena *arena;
	struct condarc_entry *first, *last;
};

/* A .condarc file. `place` names the source, here and below, and is borrowed. */
MUST_USE bool condarc_add_file(struct condarc *condarc, struct slice text, const char *place,
                               struct error *error);

/* A setting from a variable, whose values have commas between them. */
void condarc_add_variable(struct condarc *condarc, const char *key, struct slice values,
                          const char *place);

/* conda's own conda/base/constants.py, which has its default server and channels. */
void condarc_add_defaults(struct condarc *condarc, struct slice source, const char *place);

/* `url` is as written, less a token in its path, and need not be an HTTP one. */
typedef void condarc_visitor(bool is_alias, struct slice url, const char *place, void *context);

/* Visits each channel in order of priority, and then a `channel_alias` that the user has set. */
void condarc_visit(const struct condarc *condarc, condarc_visitor *visit, void *context);
