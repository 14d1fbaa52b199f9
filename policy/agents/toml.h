/*
 * Reads and writes TOML as a JSON tree, so that settings in either format are edited alike.
 * Comments are lost. A number or a date becomes a string of a NUL and its text, and is written back
 * as it was. The reader accepts some files that TOML forbids, such as one that opens a table twice.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <jansson.h>

/* Returns an object. The error gives a line's number, and none of its text. */
MUST_USE json_t *toml_parse(struct slice text, struct error *error);

/* TOML has no null, so one is written as false. */
void toml_write(struct buffer *out, json_t *table);
