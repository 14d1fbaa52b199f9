/* Formats the notes after the URL in a line of `keymoat log`. The output is safe to print. */
#pragma once

#include "base/buffer.h"
#include "daemon/audit/read/entry.h"

/* Adds a word with unprintable bytes and spaces escaped, so that a path cannot imitate a note. */
void audit_add_word(struct buffer *out, struct slice word);

/* Adds a space, `label` and the value, unless that is empty. */
void audit_add_note(struct buffer *out, const char *label, struct slice value);

/* Adds a note for each of the first few values in a `detail` object. */
void audit_add_detail(struct buffer *out, struct slice detail);
