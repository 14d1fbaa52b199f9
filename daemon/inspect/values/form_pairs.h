/*
 * Splits a query or a URL-encoded form, which may arrive in pieces, into its parameters. Most
 * servers end a parameter only at "&", and some at ";" too, so this reports both readings.
 */
#pragma once

#include "policy/inspect/value_rule.h"

struct form_pair {
	struct slice name, value; /* decoded; a value over VALUE_MAX may be cut, but stays over it */
	bool is_doubtful;         /* only some servers see it, and `value` is empty */
};

/* Set `take`, and zero the rest. It holds no other memory. */
struct form_pairs {
	void (*take)(struct form_pairs *pairs, const struct form_pair *pair);
	bool has_long_name; /* a name was too long to be reported in full */

	/* Private. */
	bool is_in_value, follows_semicolon, is_in_later_value;
	struct form_text {
		size_t length;
		char bytes[3 * (VALUE_MAX + 1)];
	} name, value, later_name;
};

void form_pairs_feed(struct form_pairs *pairs, struct slice text);

/* Ends the text. Another may follow. */
void form_pairs_finish(struct form_pairs *pairs);
