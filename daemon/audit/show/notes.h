/* What a line of `keymoat log` says after the URL. All of it is safe to print. */
#pragma once

#include "base/buffer.h"
#include "daemon/audit/read/entry.h"

/* A space is escaped too, so that a path cannot pass for the notes after it. */
void audit_add_word(struct buffer *out, struct slice word);

/* Adds a space, `label` and the value, unless that is empty. */
void audit_add_note(struct buffer *out, const char *label, struct slice value);

/* Adds a note for each of the first few values in a `detail` object. */
void audit_add_detail(struct buffer *out, struct slice detail);
