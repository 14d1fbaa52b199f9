/* Compares the scanner and its sieve with a search that tries every form at every offset. */
#include "broker/scrub/scanner.h"

#include "base/arena.h"
#include "base/buffer.h"
#include "broker/scrub/forms.h"
#include "broker/scrub/sieve.h"
#include "tests/unit/chance.h"
#include "tests/unit/unit.h"

enum {
	VALUES_MOST = 3,
	FORMS_MOST = 64 * VALUES_MOST,
	TEXT_LENGTH = 2000,
	SEEDS = 64,
};

struct forms {
	struct arena arena;
	struct slice items[FORMS_MOST];
	size_t count;
};

static void keep_form(struct slice form, void *context)
{
	struct forms *forms = context;

	for (size_t i = 0; i < forms->count; i++)
		if (slice_equal(forms->items[i], form))
			return;
	ck_assert_uint_lt(forms->count, FORMS_MOST);
	forms->items[forms->count++] = arena_copy(&forms->arena, form);
}

/* The alphabet is small, so that forms often overlap and partial matches are common. */
static void add_letters(struct buffer *out, struct chance *chance, size_t count)
{
	while (count--)
		buffer_add_byte(out, "ab6/"[chance_below(chance, 4)]);
}

/* Whole forms, beginnings of forms, near misses and long harmless stretches. */
static void make_text(struct buffer *text, struct chance *chance, const struct forms *forms)
{
	while (buffer_length(text) < TEXT_LENGTH) {
		struct slice form = forms->items[chance_below(chance, forms->count)];
		buffer_add(text, slice_head(form, chance_below(chance, 2 * form.length)));
		add_letters(text, chance, chance_below(chance, 3));
		for (size_t n = chance_below(chance, 2) ? chance_below(chance, 120) : 0; n; n--)
			buffer_add_byte(text, (char)('G' + chance_below(chance, 20)));
	}
}

static size_t longest_ending(const struct forms *forms, struct slice text)
{
	size_t longest = 0;

	for (size_t i = 0; i < forms->count; i++)
		if (forms->items[i].length > longest && slice_ends_with(text, forms->items[i]))
			longest = forms->items[i].length;
	return longest;
}

static size_t longest_beginning(const struct forms *forms, struct slice text)
{
	size_t longest = 0;

	for (size_t i = 0; i < forms->count; i++)
		for (size_t length = longest + 1; length < forms->items[i].length; length++)
			if (slice_ends_with(text, slice_head(forms->items[i], length)))
				longest = length;
	return longest;
}

static size_t compare(const struct scanner *scanner, const struct forms *forms, struct slice text,
                      struct chance *chance)
{
	struct scan scan = {0};
	size_t matches = 0;

	for (size_t done = 0; done < text.length;) {
		struct slice piece = slice_head(slice_skip(text, done), 1 + chance_below(chance, 400));
		for (size_t end = done + piece.length; done < end;) {
			size_t length = scanner_next(scanner, &scan, &piece), expected;
			do
				expected = longest_ending(forms, slice_head(text, ++done));
			while (!expected && done < end);
			ck_assert_uint_eq(length, expected);
			ck_assert_uint_eq(end - piece.length, done);
			matches += length > 0;
		}
		ck_assert_uint_eq(scanner_tail(scanner, &scan),
		                  longest_beginning(forms, slice_head(text, done)));
	}
	return matches;
}

START_TEST(finds_what_a_plain_search_finds)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(SIZE_MAX);
	struct chance chance = chance_seeded(_i);
	struct forms forms = {0};
	struct slice values[VALUES_MOST];
	size_t count = 1 + (size_t)_i % VALUES_MOST;

	for (size_t i = 0; i < count; i++) {
		add_letters(&text, &chance, 1 + (size_t)_i + i * chance_below(&chance, 9));
		values[i] = arena_copy(&forms.arena, buffer_slice(&text));
		buffer_release(&text);
		forms_visit(values[i], keep_form, &forms);
	}
	make_text(&text, &chance, &forms);

	struct scanner *scanner = scanner_new(values, count);
	ck_assert_uint_gt(compare(scanner, &forms, buffer_slice(&text), &chance), 0);
	scanner_drop(scanner);
	arena_release(&forms.arena);
}
END_TEST

START_TEST(the_sieve_passes_over_other_text)
{
	struct slice key = SLICE("sk-made-up-0123456789abcdefghijklmnopqrstuvwxyz");
	struct sieve sieve = {0};
	char text[4096];

	memset(text, ' ', sizeof text);
	memcpy(text + 3000, key.data, key.length);
	sieve_add(&sieve, key);
	sieve_close(&sieve);
	size_t at = sieve_skip(&sieve, slice_make(text, sizeof text), 0);
	ck_assert(at <= 3000 && at + sieve.stride > 3000);
	sieve_release(&sieve);
}
END_TEST

void unit_suite(TCase *tests)
{
	tcase_add_loop_test(tests, finds_what_a_plain_search_finds, 0, SEEDS);
	tcase_add_test(tests, the_sieve_passes_over_other_text);
}
