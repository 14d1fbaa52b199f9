/*
 * Decompresses a body in one of HTTP's content codings, a bounded step at a time. Windows are
 * capped: 32 KiB for gzip and deflate, 8 MiB for zstd (RFC 9659), and 16 MiB for brotli.
 */
#pragma once

#include "base/buffer.h"

enum content_coding {
	CODING_NONE,
	CODING_GZIP,    /* one member or several */
	CODING_DEFLATE, /* with zlib's header or without (RFC 9110, 8.4.1.2) */
	CODING_ZSTD,    /* one frame or several, and skippable frames */
	CODING_BROTLI,
	CODING_OTHER, /* a coding that no decoder reads */
};

enum decoder_mode {
	/* For requests: refuses what servers would decode in different ways. */
	DECODER_STRICT,
	/* For answers: gzip and deflate may be mistaken for each other, as clients allow. */
	DECODER_LENIENT,
};

enum decoder_result {
	DECODER_NEEDS_INPUT, /* all input is used, and all of its output has been returned */
	DECODER_HAS_MORE,    /* `out` is full: call again, even if no input is left */
	DECODER_FAILED,      /* the failure is permanent; `out` has what was decoded before it */
};

struct decoder;

/* Looks up a name from Content-Encoding or Accept-Encoding. */
enum content_coding coding_named(struct slice name);

/* The coding is neither CODING_NONE nor CODING_OTHER. decoder_free() takes NULL too. */
MUST_USE struct decoder *decoder_new(enum content_coding coding, enum decoder_mode mode);
void decoder_free(struct decoder *decoder);

/*
 * Takes bytes from the front of `*input`, and adds at most `step` bytes to `out`, which must have
 * room for them. To bound the work that a few bytes can cause, it fails once the output is 32 MiB
 * ahead of 1,100 times the input. No gzip or deflate stream expands that much.
 */
MUST_USE enum decoder_result decoder_read(struct decoder *decoder, struct slice *input,
                                          struct buffer *out, size_t step);

/* Whether the input so far is a whole body. */
bool decoder_is_complete(const struct decoder *decoder);

/* Returns the cause of a failure, as a constant clause about "its body". */
const char *decoder_error(const struct decoder *decoder);

/*
 * Returns how many bytes of input have been taken but not decoded yet. libzstd decodes only whole
 * blocks, although another program could read part of a block.
 */
size_t decoder_pending(const struct decoder *decoder);

/* Returns the bytes of memory that the decoder uses now, or 0 for NULL. */
size_t decoder_size(const struct decoder *decoder);
