#include "base/text/spelling.h"

enum {
	WORD_MAX = 64
};

static bool same(char a, char b)
{
	return ascii_lower(a) == ascii_lower(b);
}

/* How many letters must be added, dropped, changed or swapped with a neighbour, ignoring case. */
static size_t edit_distance(struct slice a, struct slice b)
{
	size_t rows[3][WORD_MAX + 1] = {0};

	for (size_t j = 0; j <= b.length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a.length; i++) {
		size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];

		row[0] = i;
		for (size_t j = 1; j <= b.length; j++) {
			row[j] = size_min(size_min(above[j], row[j - 1]) + 1,
			                  above[j - 1] + !same(a.data[i - 1], b.data[j - 1]));
			if (i > 1 && j > 1 && same(a.data[i - 1], b.data[j - 2]) &&
			    same(a.data[i - 2], b.data[j - 1]))
				row[j] = size_min(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[a.length % 3][b.length];
}

void spelling_offer(struct spelling *spelling, const char *name)
{
	struct slice typed = spelling->typed, known = slice_of(name);

	if (typed.length > WORD_MAX || known.length > WORD_MAX)
		return;
	size_t distance = edit_distance(typed, known);
	size_t shared = size_min(typed.length, known.length);
	bool shortened =
		shared >= 3 && slice_equal_caseless(slice_head(typed, shared), slice_head(known, shared));

	if (!shortened && distance > (known.length + 2) / 3)
		return;
	if (!spelling->nearest || distance < spelling->distance) {
		spelling->nearest = name;
		spelling->distance = distance;
	}
}

void spelling_write_error(struct error *error, const char *kind, const struct spelling *spelling)
{
	struct slice typed = slice_head(spelling->typed, 100);

	if (spelling->nearest)
		error_write(error, "unknown %s \"%.*s\"; did you mean \"%s\"?", kind, SLICE_ARGS(typed),
		            spelling->nearest);
	else
		error_write(error, "unknown %s \"%.*s\"", kind, SLICE_ARGS(typed));
}
