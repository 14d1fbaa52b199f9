/* Reads and writes an agent's settings, and takes the secrets out of them and of its other files.
 */
#pragma once

#include "base/buffer.h"
#include "policy/agents/agent.h"

#include <jansson.h>

/* What stands where a secret was. */
#define AGENT_HIDDEN "hidden-by-keymoat"

/*
 * Returns an object, which is empty for an empty text. JSON may have comments and trailing commas.
 * The error quotes nothing.
 */
MUST_USE json_t *agent_settings_parse(enum agent_format format, struct slice text,
                                      struct error *error);

void agent_settings_write(struct buffer *out, enum agent_format format, json_t *settings);

/*
 * Removes each member that is a secret, so that the agent falls back on its environment. Secrets in
 * lists and inside longer strings become AGENT_HIDDEN. Returns how many strings had one.
 */
size_t agent_settings_redact(json_t *settings);

/*
 * Copies prose or code. There, checksums and ids are common, so this hides only a random word that
 * has a well-known key's prefix, is a URL's password, or is given to a name such as `token`.
 */
void agent_text_redact(struct buffer *out, struct slice text);

/* Refuses text that would take much memory to parse or to write. Use it on a sandbox's files. */
MUST_USE bool agent_settings_check_size(enum agent_format format, struct slice text,
                                        struct error *error);
