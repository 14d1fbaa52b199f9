/* Decodes the text of a query or a form (application/x-www-form-urlencoded). */
#pragma once

#include "base/buffer.h"

/*
 * Decodes the escapes and plus signs in a name or a value. The result is either `text` itself or
 * points into `room`, a zeroed buffer that the caller releases.
 */
struct slice form_decode(struct slice text, struct buffer *room);
