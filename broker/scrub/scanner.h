/*
 * Finds every form of any number of secrets in one pass over a stream (Aho and Corasick, 1975).
 * Each character of a form may stand as itself or as any escape that broker/scrub/escape.h reads.
 */
#pragma once

#include "broker/scrub/escape.h"

#include <stdint.h>

enum {
	SCAN_BRANCHES_MAX = 16
};

struct scanner;

/* One way to read the text so far, and the match that could come of it. */
struct scan_branch {
	uint32_t node;
	uint32_t length; /* the bytes of text that the path to the node has taken */
	uint64_t widths; /* the same for each of the path's last eight bytes; the newest is lowest */
	uint16_t high_surrogate, high_surrogate_width; /* while its other half is awaited */
};

struct scan_branches {
	size_t count;
	struct scan_branch items[SCAN_BRANCHES_MAX];
};

/*
 * The scanner's state in one stream, which starts as all zeros. "%41" may be an escape or three
 * characters of a secret, so near an escape there are several branches.
 */
struct scan {
	uint32_t node; /* while there is only one branch and it has no escape; else 0 */
	uint8_t escape_length;
	char escape[ESCAPE_MAX];  /* one that has not ended yet */
	struct scan_branches now; /* empty while `node` is used */
	struct scan_branches before_escape;
};

/* Makes it ready for another stream. */
static inline void scan_reset(struct scan *scan)
{
	scan->node = 0;
	scan->escape_length = 0;
	scan->now.count = 0;
}

/* It keeps the values only as its states, which are wiped when the last holder lets go. */
MUST_USE struct scanner *scanner_new(const struct slice *values, size_t count);
struct scanner *scanner_retain(struct scanner *scanner);
void scanner_drop(struct scanner *scanner);

/* In bytes. It is some hundred times that of the values. */
size_t scanner_size(const struct scanner *scanner);

/* The length of the shortest form, or 0 if there is none. */
size_t scanner_shortest(const struct scanner *scanner);

/*
 * Reads `*text` up to the end of the next match, and gives that match's length; or reads all of it,
 * and gives 0. A match may have begun in earlier text.
 */
size_t scanner_next(const struct scanner *scanner, struct scan *scan, struct slice *text);

/* A quick test of a complete text: true only if it holds no match. False says nothing. */
bool scanner_rules_out(const struct scanner *scanner, struct slice text);

/* How many of the last bytes could still turn out to begin a match. */
size_t scanner_tail(const struct scanner *scanner, const struct scan *scan);

/* Whether all of this value would be matched. */
bool scanner_knows(const struct scanner *scanner, struct slice value);
