/*
 * Parses dotenv files. The format has no specification, so this takes what the libraries for Node,
 * Python and Ruby have in common, and calls a line invalid where they would guess.
 */
#pragma once

#include "base/arena.h"

/* One assignment or comment. Each slice points into the text. */
struct dotenv_entry {
	struct slice name;    /* empty for a line that has only a comment */
	struct slice written; /* the value as it is written, without its quotes */
	char quote;           /* or NUL */
	struct slice comment; /* after the # */
};

enum dotenv_step {
	DOTENV_ENTRY,
	DOTENV_END,
	DOTENV_INVALID, /* `rest` then starts at the invalid entry */
};

/* Takes the next entry from `rest`. */
MUST_USE enum dotenv_step dotenv_next(struct slice *rest, struct dotenv_entry *entry);

/* Returns the value with its escapes decoded. References to variables stay as they are. */
MUST_USE struct slice dotenv_value(const struct dotenv_entry *entry, struct arena *arena);

/* Whether a library would put a variable's value or a command's output into this value. */
bool dotenv_is_computed(const struct dotenv_entry *entry);
