/*
 * Reads secrets from local sources (variables and files), and extracts a value from the output of
 * any source. Workers do not use this module.
 */
#pragma once

#include "base/secret.h"
#include "policy/policy.h"

#include <jansson.h>

enum {
	SECRET_VALUE_MAX = 16 * 1024,
	SOURCE_TEXT_MAX = 1024 * 1024
};

/* Errors never quote a value. They name the source with `what`, such as "the file /run/key". */

/* Returns the path of a file source, which the caller frees. */
MUST_USE char *source_path(const struct source_spec *local, struct error *error);

/* Returns the `what` of a local source, which the caller frees. */
MUST_USE char *source_describe(const struct source_spec *local);

/* Returns an empty, sensitive buffer for a source's output. */
MUST_USE struct buffer source_buffer(void);

/* Adds the contents of a local source to `text`, as UTF-8 and without a byte order mark. */
MUST_USE bool source_load(const struct source_spec *local, struct buffer *text,
                          struct error *error);

MUST_USE json_t *source_parse(struct slice text, const char *what, struct error *error);

/* Sets `value` to the string or integer at a JSON pointer, without checking it. */
MUST_USE bool source_field(const json_t *document, const char *pointer, const char *what,
                           struct secret *value, struct error *error);

/*
 * Sets `value` to `text` without its final line ends. Fails if the result is empty, is longer than
 * SECRET_VALUE_MAX, or has a control character.
 */
MUST_USE bool source_accept(struct slice text, const char *what, struct secret *value,
                            struct error *error);

/* Like source_accept(), for the field at a JSON pointer. */
MUST_USE bool source_accept_field(const json_t *document, const char *pointer, const char *what,
                                  struct secret *value, struct error *error);

/*
 * Like source_accept(), for the JSON field at `pointer`, or for the trimmed text if that is NULL.
 */
MUST_USE bool source_pick(struct slice text, const char *pointer, const char *what,
                          struct secret *value, struct error *error);

/* Like source_pick(), for the text from source_load(), which may be an .npmrc or dotenv file. */
MUST_USE bool source_pick_local(const struct source_spec *local, struct slice text,
                                const char *pointer, struct secret *value, struct error *error);

/* Loads a local source, and picks its value. */
MUST_USE bool source_read(const struct source_spec *local, struct secret *value,
                          struct error *error);

/* Like source_read(), for a private key, which may have several lines. */
MUST_USE bool source_read_key(const struct source_spec *local, struct secret *key,
                              struct error *error);
