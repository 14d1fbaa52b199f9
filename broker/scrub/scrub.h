/* Keeps secrets out of answers. Each function borrows the scanner, and sets `*found` on a match. */
#pragma once

#include "base/arena.h"
#include "base/codec/decoder.h"
#include "broker/filter.h"
#include "broker/scrub/scanner.h"

/* Overwrites each match in a stream with asterisks. Set `scanner` and `found`; zero the rest. */
struct mask {
	const struct scanner *scanner;
	bool *found;
	struct scan scan;
	struct buffer tail;
};

/* Adds the masked data to `out`, except for a tail that could be the start of a match. */
void mask_feed(struct mask *mask, struct slice data, struct buffer *out);

/* Adds the tail, and makes the mask ready for another stream. `out` may be NULL. */
void mask_finish(struct mask *mask, struct buffer *out);

/* Returns `text` if it has no match, or else a masked copy in `arena`. */
struct slice scrub_text(const struct scanner *scanner, bool *found, struct slice text,
                        struct arena *arena);

/* Returns a filter that masks an uncompressed body. */
MUST_USE struct filter *scrub_plain_new(const struct scanner *scanner, bool *found);

/*
 * Like scrub_plain_new(), but it holds nothing back at the end of a gRPC message, because the
 * client may need the whole message before it replies.
 */
MUST_USE struct filter *scrub_grpc_new(const struct scanner *scanner, bool *found);

/*
 * Returns a filter for a compressed body. Masking would require compressing the body again, so the
 * filter passes the bytes on unchanged, and ends the answer before any byte that is part of a
 * match. Its memory is bounded, however far the bytes expand, and it pauses after each step.
 */
MUST_USE struct filter *scrub_compressed_new(const struct scanner *scanner,
                                             enum content_coding coding, bool *found);
