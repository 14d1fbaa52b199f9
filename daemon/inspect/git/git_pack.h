/*
 * Unpacks the body of a push into text that can be searched (gitformat-pack). The text has the
 * commands, and the content of each object. Of a delta it has only the inserted bytes, because the
 * base may not be in the pack. A line feed divides parts that are not adjacent in any file.
 */
#pragma once

#include "base/codec/decoder.h"

enum {
	GIT_PACK_STEP_MAX = 32 * 1024 /* the most that one call adds to `out` */
};

struct git_pack;

/* git_pack_free() takes NULL too. */
MUST_USE struct git_pack *git_pack_new(void);
void git_pack_free(struct git_pack *pack);

/* Does a bounded step of work on the front of `*input`. Its memory does not grow. */
MUST_USE enum decoder_result git_pack_read(struct git_pack *pack, struct slice *input,
                                           struct buffer *out);
