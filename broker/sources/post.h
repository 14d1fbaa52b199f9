/*
 * The messages with which `audit export` sends HTTP requests through keymoat-fetch, the only
 * program that links libcurl. When started with POST_ARGUMENT, keymoat-fetch reads one job to get
 * the `upstream` setting. It then reads posts, and writes an answer to each.
 *
 * Every message is a frame: a four-byte length, then that many bytes. These functions block.
 */
#pragma once

#include "base/buffer.h"
#include "base/reader.h"

#define POST_ARGUMENT "post"

/* One POST request. The slices are borrowed. */
struct post {
	struct slice url;
	struct slice headers; /* lines that each end in a line feed */
	struct slice body;
};

/* `body` is borrowed. If `status` is 0, the request failed and `body` says why. */
struct post_answer {
	unsigned status;
	int64_t retry_after; /* the delay that the Retry-After header asks for, or 0 */
	struct slice body;
};

MUST_USE bool post_write_frame(int fd, struct slice bytes);

/* Replaces the contents of `frame`. Returns false on an error and at the end of the input. */
MUST_USE bool post_read_frame(int fd, struct buffer *frame);

MUST_USE bool post_write(int fd, const struct post *post);
MUST_USE bool post_read(int fd, struct buffer *frame, struct post *post);

MUST_USE bool post_write_answer(int fd, const struct post_answer *answer);
MUST_USE bool post_read_answer(int fd, struct buffer *frame, struct post_answer *answer);
