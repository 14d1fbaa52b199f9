/* The real values that a search for leaks knows, with their names. */
#pragma once

#include "base/arena.h"
#include "broker/scrub/scanner.h"

struct leak_values {
	size_t references;
	struct arena arena;
	struct slice *names;     /* by the scanner's index of the value */
	struct scanner *scanner; /* NULL if no value is searched for */
};

struct named_value {
	struct slice name, value;
};

/*
 * Whether a value is searched for. A match tells the sandbox that it has guessed right, and one
 * body can hold millions of guesses, so a short value is not.
 */
bool leak_value_is_searched(struct slice value);

/* The result is reference counted, and borrows nothing. Both of the others take NULL too. */
MUST_USE struct leak_values *leak_values_new(const struct named_value *items, size_t count);
struct leak_values *leak_values_retain(struct leak_values *values);
void leak_values_drop(struct leak_values *values);
