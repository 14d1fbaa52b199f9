/*
 * Compares names as loosely as servers do. Every check that looks for a header, a parameter or a
 * JSON key by name uses this module, so that no two checks disagree.
 */
#pragma once

#include "base/buffer.h"

/* Only for name_take_folded(). */
char name_take_non_ascii(struct slice *name);

/*
 * Takes one letter or byte from the front of `*name`, which must not be empty, and returns it in
 * lower case. The four letters that Unicode's simple case mappings turn into ASCII are returned as
 * ASCII: Go reads the Kelvin sign as k and the long s as s, and Java reads the two Turkish letters
 * as i.
 */
static inline char name_take_folded(struct slice *name)
{
	char byte = name->data[0];

	if ((uint8_t)byte >= 0x80)
		return name_take_non_ascii(name);
	*name = slice_make(name->data + 1, name->length - 1);
	return ascii_lower(byte);
}

/* Adds the whole name, folded as by name_take_folded(). Folding never makes a name longer. */
void name_fold(struct buffer *out, struct slice name);

/* Whether two names differ at most in letter case. */
bool name_equal_folded(struct slice a, struct slice b);

/* Whether servers end a word at this byte: "_", "-", ".", "/", a space or a bracket. */
bool name_is_separator(char c);

/*
 * Whether some server could take the decoded name `sent` for `name`, or for a part of the value of
 * `name`. Servers ignore letter case, and some treat these as the same:
 *
 *     X_API_KEY and X-Api-Key               CGI and the interfaces made after it
 *     " api.key", "api_key\0x" and api_key  PHP
 *     apiKey and api_key                    protobuf's JSON mapping
 *     [key], key[], key[0] and key          Express, PHP and Rack
 *     auth[key], auth.key and auth/key      a nested parameter, and a JSON pointer to it
 *
 * A separator at the start counts: _method is not method.
 */
bool name_reads_as(struct slice sent, struct slice name);
