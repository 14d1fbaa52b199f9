/* Searches a stream of text for known values and for shapes, and can mask what it finds. */
#pragma once

#include "daemon/inspect/leak/leaks.h"

enum {
	/*
	 * How much text must follow a byte before that byte may leave. It is the same for every text:
	 * otherwise a sandbox that watches the origin could learn a secret from which bytes wait.
	 */
	LEAK_HELD_BACK = 16 * 1024
};

/* Set the first two members, perhaps the next three, and zero the rest. */
struct leak_search {
	struct leaks *leaks;
	enum leak_place place;
	/* Whether the match is a credential in its own place. */
	bool (*belongs)(const struct leak_search *search, const struct leak *leak);
	/* The stream from the offset `masked_from` on, in which matches are overwritten. */
	struct buffer *masked;
	uint64_t masked_from;

	size_t found;    /* counts the matches; the owner may reset it */
	uint64_t length; /* of the stream so far */
	/* If the stream is JSON: a value was masked in a key, or across the end of a string. */
	bool has_masked_key;

	/* Private. */
	uint64_t examined; /* the candidates before this offset */
	uint64_t key_rest; /* where the next line of a private key may follow, or 0 */
	/* How far the JSON string with the last masked value has been followed. */
	enum {
		STRING_NONE,
		STRING_OPEN,
		STRING_CLOSED
	} string;
	uint64_t followed;
	struct buffer tail;
	struct scan scan;
};

/* With `is_end` a text ends after `data`, and what is added later is another text. */
void leak_search_add(struct leak_search *search, struct slice data, bool is_end);

/* The same, with a budget as for scanner_next_within(). Returns how much of `data` it took. */
size_t leak_search_add_within(struct leak_search *search, struct slice data, bool is_end,
                              size_t budget);

/* Needed only if the last text has not ended. */
void leak_search_release(struct leak_search *search);
