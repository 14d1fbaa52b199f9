/*
 * Finds every form of any number of secrets in one pass over a stream (Aho and Corasick, 1975).
 * Each character of a form may appear as itself or as any escape that escape.h parses.
 */
#pragma once

#include "broker/scrub/escape.h"

#include <stdint.h>

enum {
	SCAN_BRANCHES_MAX = 16,
	SCANNER_INDEX_MAX = UINT16_MAX,
};

struct scanner;

/* One interpretation of the text so far, with the partial match that it gives. */
struct scan_branch {
	uint32_t node;
	uint32_t length; /* how many bytes of text the path to the node consumed */
	uint64_t widths; /* that count for each of the path's last eight bytes, newest lowest */
	uint16_t high_surrogate, high_surrogate_width; /* set until the low surrogate arrives */
};

struct scan_branches {
	size_t count;
	struct scan_branch items[SCAN_BRANCHES_MAX];
};

/*
 * The scanner's state in one stream, which starts as all zeros. "%41" may be an escape or three
 * characters of a secret, so near an escape the scanner follows several branches.
 */
struct scan {
	uint32_t node; /* used while there is one branch and it has no escape; otherwise 0 */
	uint8_t escape_length;
	char escape[ESCAPE_MAX];  /* an incomplete escape */
	struct scan_branches now; /* empty while `node` is used */
	struct scan_branches before_escape;
};

/* Makes the state ready for another stream. */
static inline void scan_reset(struct scan *scan)
{
	scan->node = 0;
	scan->escape_length = 0;
	scan->now.count = 0;
}

/* A scanner is reference counted. Dropping the last reference wipes its copy of the values. */
MUST_USE struct scanner *scanner_new(const struct slice *values, size_t count);
struct scanner *scanner_retain(struct scanner *scanner);
void scanner_drop(struct scanner *scanner);

/* The scanner's memory in bytes, which is a few hundred times the size of the values. */
size_t scanner_size(const struct scanner *scanner);

/* The length of the shortest form, or 0 if there is none. */
size_t scanner_shortest(const struct scanner *scanner);

/*
 * Consumes `*text` up to the end of the next match, and returns the match's length. If there is no
 * match, it consumes everything and returns 0. A match may have begun in earlier text.
 */
size_t scanner_next(const struct scanner *scanner, struct scan *scan, struct slice *text);

/*
 * The same, but it also returns 0, with text left, once `*budget` is spent. Each byte near an
 * escape takes one from it, because such a byte costs a hundred times as much as others.
 */
size_t scanner_next_within(const struct scanner *scanner, struct scan *scan, struct slice *text,
                           size_t *budget);

/* After a match: the index of its value, if that is at most SCANNER_INDEX_MAX. */
size_t scanner_matched(const struct scanner *scanner, const struct scan *scan);

/* A quick test of a complete text. True means that it has no match; false means that it may. */
bool scanner_rules_out(const struct scanner *scanner, struct slice text);

/* How many of the last bytes scanned could be the start of a match. */
size_t scanner_tail(const struct scanner *scanner, const struct scan *scan);

/* Whether the scanner matches the whole of this value. */
bool scanner_knows(const struct scanner *scanner, struct slice value);
