#include "policy/secrets/shape.h"

#include "base/text/number.h"
#include "base/text/word.h"

enum {
	LENGTH_MAX = 2048,
	BITS_MIN = 80
};

static const struct {
	const char *name;
	struct slice characters;
	size_t bits; /* for each character, rounded down */
} alphabets[] = {
	{"alphanumeric", SLICE_INIT(SHAPE_ALPHANUMERIC), 5},
	{"base64url", SLICE_INIT(SHAPE_ALPHANUMERIC "-_"), 6},
	{"base32", SLICE_INIT("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"), 5},
	{"letters", SLICE_INIT(SHAPE_LETTERS), 5},
	{"hex", SLICE_INIT("0123456789abcdef"), 4},
	{"digits", SLICE_INIT("0123456789"), 3},
};

/* Parses the rest of a run such as <48 hex>, after its opening bracket. */
static bool parse_run(struct slice *rest, struct shape_part *part, size_t *bits)
{
	struct slice name, digits;
	uint64_t length;

	if (!slice_cut(rest, '>', &name) || !slice_cut(&name, ' ', &digits) ||
	    !number_parse(digits, LENGTH_MAX, &length))
		return false;
	for (size_t i = 0; i < COUNT_OF(alphabets); i++) {
		if (slice_equal_caseless(slice_trim(name), slice_of(alphabets[i].name))) {
			part->alphabet = alphabets[i].characters;
			part->length = (size_t)length;
			*bits += part->length * alphabets[i].bits;
			return true;
		}
	}
	return false;
}

static bool parse(struct shape *shape, struct error *error)
{
	size_t bits = 0, length = 0;

	for (struct slice rest = shape->text; rest.length;) {
		if (shape->count == SHAPE_PARTS_MAX)
			return error_set(error, "a shape has at most %d parts", SHAPE_PARTS_MAX);

		struct shape_part *part = &shape->parts[shape->count++];
		bool has_run = slice_cut(&rest, '<', &part->fixed);
		/* A placeholder must stay one word in a header, a URL and a shell. */
		if (!word_has_only(part->fixed, "-_.") || (has_run && !parse_run(&rest, part, &bits)))
			return error_set(error,
			                 "a shape is letters, digits, -, _ and dots around runs such as <32 "
			                 "hex>, of alphanumeric, base64url, base32, letters, hex or digits");
		length += part->fixed.length + part->length;
	}
	if (length > LENGTH_MAX)
		return error_set(error, "a shape is at most %d characters long", LENGTH_MAX);
	return bits >= BITS_MIN ||
	       error_set(error, "a placeholder of this shape could be guessed: its runs need %d bits",
	                 BITS_MIN);
}

const struct shape *shape_parse(struct slice text, struct arena *arena, struct error *error)
{
	struct shape *shape = ARENA_NEW(arena, struct shape, 1);

	shape->text = arena_copy(arena, text);
	return parse(shape, error) ? shape : NULL;
}
