/* Parses conda's settings into a list of channels. It does no I/O: conda.c reads the files. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* Zero it and set `arena`. Add the sources, highest priority first, then call condarc_visit(). */
struct condarc {
	struct arena *arena;
	struct condarc_entry *first, *last;
};

/* Adds a .condarc file. Here and below, `place` names the source and is borrowed. */
MUST_USE bool condarc_add_file(struct condarc *condarc, struct slice text, const char *place,
                               struct error *error);

/* Adds a setting from an environment variable, whose values are separated by commas. */
void condarc_add_variable(struct condarc *condarc, const char *key, struct slice values,
                          const char *place);

/* Adds the default server and channels from the text of conda's conda/base/constants.py. */
void condarc_add_defaults(struct condarc *condarc, struct slice source, const char *place);

/* `url` is as it was written, but without any token in its path. It need not be an HTTP URL. */
typedef void condarc_visitor(bool is_alias, struct slice url, const char *place, void *context);

/* Visits each channel in order of priority, and then a `channel_alias` that the user has set. */
void condarc_visit(const struct condarc *condarc, condarc_visitor *visit, void *context);
