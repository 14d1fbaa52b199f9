/* Splits and writes the lines of MCP's stdio transport. Nothing here does I/O. */
#pragma once

#include "base/buffer.h"
#include "broker/scrub/scanner.h"

/*
 * Takes the first line from `in`, without its end. It lasts until the next addition to `in`.
 * `*searched` starts at 0, and saves searching the same bytes again. If the input `has_ended`, the
 * last line needs no end.
 */
MUST_USE bool lines_take(struct buffer *in, size_t *searched, bool has_ended, struct slice *line);

/* Adds `text` as exactly one line. A CR or LF becomes a space, which is the same to JSON. */
void lines_add(struct buffer *out, struct slice text);

/*
 * Adds a line that a tool wrote to its session's stream, with the matches of `scanner` masked.
 * Only a JSON object or array on standard output is a message. Any other line is for the log.
 */
void lines_add_from_tool(struct buffer *out, const struct scanner *scanner, struct slice line,
                         bool is_standard_output);
