/* The encoding of a query or of a form: application/x-www-form-urlencoded. */
#pragma once

#include "base/buffer.h"

/*
 * A name or a value, with its escapes and plus signs decoded. The result is `text` itself, or is in
 * `room`, a zero buffer that the caller releases.
 */
struct slice form_decode(struct slice text, struct buffer *room);
