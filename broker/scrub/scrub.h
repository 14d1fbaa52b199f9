/* Keeps secrets out of answers. The scanner and `found`, which is set at a match, are borrowed. */
#pragma once

#include "base/arena.h"
#include "base/codec/decoder.h"
#include "broker/filter.h"
#include "broker/scrub/scanner.h"

/* A stream in which each match becomes as many stars. Set `scanner` and `found`; zero the rest. */
struct mask {
	const struct scanner *scanner;
	bool *found;
	struct scan scan;
	struct buffer tail;
};

/* Holds back only what could begin a match. */
void mask_feed(struct mask *mask, struct slice data, struct buffer *out);

/* Adds the tail, and makes the mask ready for another stream. `out` may be NULL. */
void mask_finish(struct mask *mask, struct buffer *out);

/* The text itself, or a masked copy in `arena`. */
struct slice scrub_text(const struct scanner *scanner, bool *found, struct slice text,
                        struct arena *arena);

MUST_USE struct filter *scrub_plain_new(const struct scanner *scanner, bool *found);

/*
 * The same, but nothing is held past the end of a gRPC message, whose reader may be waiting to
 * reply.
 */
MUST_USE struct filter *scrub_grpc_new(const struct scanner *scanner, bool *found);

/*
 * For a compressed body. Masking would mean compressing anew, so the bytes go on unchanged, or are
 * cut off before any that hold a part of a match. Memory is bounded whatever they expand to.
 */
MUST_USE struct filter *scrub_compressed_new(const struct scanner *scanner,
                                             enum content_coding coding, bool *found);
