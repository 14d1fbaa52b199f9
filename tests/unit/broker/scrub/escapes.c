/* A secret is masked whichever of its characters are escaped, and wherever the stream is cut. */
#include "base/codec/encoding.h"
#include "broker/scrub/scrub.h"
#include "tests/unit/chance.h"
#include "tests/unit/unit.h"

enum {
	SEEDS = 20,
	ROUNDS = 30,
	VALUE_MAX = 16 * 1024
};

/* Characters and their names in HTML. Some sequences of these characters look like escapes. */
static const struct character {
	const char *text, *name;
} characters[] = {
	{"a", NULL},    {"u", NULL},     {"x", NULL},
	{"2", NULL},    {"5", NULL},     {"F", NULL},
	{"0", NULL},    {"%", "percnt"}, {"&", "amp"},
	{"\\", "bsol"}, {"#", "num"},    {";", "semi"},
	{"+", "plus"},  {" ", NULL},     {"/", "sol"},
	{"\"", "quot"}, {"<", "LT"},     {"é", "eacute"},
	{"€", "euro"},  {"🔑", NULL},     {"`", "DiacriticalGrave"},
};

static struct buffer value, text, out;
static struct scanner *scanner;
static struct chance chance;

static void set_up(void)
{
	value = text = out = buffer_growing(SIZE_MAX / 2);
}

static void tear_down(void)
{
	scanner_drop(STEAL(scanner));
	buffer_release(&value);
	buffer_release(&text);
	buffer_release(&out);
}

static void use(struct slice secret)
{
	const struct slice values[] = {SLICE("another-made-up-secret-that-is-quite-long-0123"), secret};

	scanner = scanner_new(values, COUNT_OF(values));
}

static const struct character *any_character(void)
{
	return &characters[chance_below(&chance, COUNT_OF(characters))];
}

static void add_escaped(const struct character *character)
{
	struct slice bytes = slice_of(character->text);
	bool upper = chance_below(&chance, 2);
	uint32_t c;

	utf8_decode(bytes, &c);
	switch (chance_below(&chance, 6)) {
	case 0:
		for (size_t i = 0; i < bytes.length; i++)
			buffer_format(&text, upper ? "%%%02X" : "%%%02x", (uint8_t)bytes.data[i]);
		break;
	case 1:
		if (c > 0xffff)
			buffer_format(&text, "\\u%04x", 0xd7c0 + (c >> 10));
		buffer_format(&text, upper ? "\\u%04X" : "\\u%04x", c > 0xffff ? 0xdc00 + (c & 0x3ff) : c);
		break;
	case 2:
		buffer_format(&text, upper ? "&#%03u;" : "&#%u;", c);
		break;
	case 3:
		buffer_format(&text, upper ? "&#X%06X;" : "&#x%x;", c);
		break;
	case 4:
		buffer_format(&text, character->name ? "&%s;" : "%s",
		              character->name ? character->name : character->text);
		break;
	default:
		buffer_add_text(&text, slice_has(SLICE("\\\"/"), (char)c) && c < 0x80 ? "\\" : "");
		buffer_add_text(&text, c == ' ' ? "+" : character->text);
	}
}

/* Complete and broken escapes, between runs of text that the sieves skip. */
static void add_noise(void)
{
	static const char *const pieces[] = {"%", "%2",  "\\",  "\\u00", "\\ud83d",
	                                     "&", "&#x", "&am", "\\n"};

	for (size_t count = chance_below(&chance, 4); count; count--) {
		for (size_t n = chance_below(&chance, chance_below(&chance, 16) ? 90 : 5000); n; n--)
			buffer_add_byte(&text, (char)('G' + chance_below(&chance, 12)));
		if (chance_below(&chance, 2))
			buffer_add_text(&text, CHANCE_PICK(&chance, pieces));
		else
			add_escaped(any_character());
	}
}

/* Feeds the text in pieces of at most `most` bytes, or all at once if `most` is 0. */
static struct slice masked(struct slice input, size_t most)
{
	bool found = false;
	struct mask mask = {.scanner = scanner, .found = &found};

	buffer_truncate(&out, 0);
	for (size_t count; input.length; input = slice_skip(input, count)) {
		SCOPED(buffer_release) struct buffer piece = buffer_growing(SIZE_MAX / 2);
		count = most ? 1 + chance_below(&chance, most) : input.length;
		mask_feed(&mask, slice_head(input, count), &piece);
		buffer_add(&out, buffer_slice(&piece));
	}
	mask_finish(&mask, &out);
	return buffer_slice(&out);
}

/* An escape that touches the span may be masked with it, as a part of another branch. */
static void assert_masks(size_t from, size_t to, size_t most)
{
	struct slice sent = buffer_slice(&text), seen = masked(sent, most);

	ck_assert_uint_eq(seen.length, sent.length);
	/* If the first character is escaped as in \", it is a match without its backslash too. */
	struct slice span = slice_skip(slice_head(sent, to), from);
	from += slice_starts_with(span, SLICE("\\")) && !slice_starts_with(span, SLICE("\\u"));
	for (size_t i = 0; i < sent.length; i++) {
		bool is_near = from < to && i + ESCAPE_MAX >= from && i < to + ESCAPE_MAX;
		if (i >= from && i < to ? seen.data[i] != '*' : seen.data[i] != sent.data[i] && !is_near)
			ck_abort_msg("byte %zu of %.*s", i - from,
			             SLICE_ARGS(slice_head(slice_skip(sent, from), size_min(to - from, 900))));
	}
}

/* A field is scrubbed whole, after a quick test that lets most fields through unread. */
static void assert_field_masks(size_t from, size_t to)
{
	SCOPED(arena_release) struct arena arena = {0};
	bool found = false;
	struct slice seen = scrub_text(scanner, &found, buffer_slice(&text), &arena);

	ck_assert_int_eq(found, from < to);
	for (size_t i = from + 1; i < to; i++)
		if (seen.data[i] != '*')
			ck_abort_msg("byte %zu is not masked", i - from);
}

START_TEST(any_mix_of_escapes_is_masked_and_a_near_miss_is_not)
{
	const struct character *chosen[80];

	chance = chance_seeded(_i);
	size_t count = 10 + chance_below(&chance, COUNT_OF(chosen) - 10);
	for (size_t i = 0; i < count; i++) {
		chosen[i] = any_character();
		buffer_add_text(&value, chosen[i]->text);
	}
	use(buffer_slice(&value));

	for (size_t round = 0; round < ROUNDS; round++) {
		size_t one_in = 1 + chance_below(&chance, round % 2 ? 3 : count);
		size_t spoiled = round % 5 ? count : count / 2;
		buffer_truncate(&text, 0);
		add_noise();
		size_t from = buffer_length(&text);
		for (size_t i = 0; i < count; i++) {
			if (i == spoiled)
				buffer_add_text(&text, "Z");
			else if (chance_below(&chance, one_in))
				buffer_add_text(&text, chosen[i]->text);
			else
				add_escaped(chosen[i]);
		}
		size_t to = spoiled < count ? from : buffer_length(&text);
		add_noise();
		assert_masks(from, to, 0);
		assert_masks(from, to, 1);
		assert_masks(from, to, 150);
		assert_field_masks(from, to);
	}
}

static const struct {
	const char *secret, *text, *seen;
} cases[] = {
	{"made/up+key", "a=made%2fup%2Bkey&b", "a=***************&b"},
	{"made/up+key", "&quot;made&#x2F;up+key&quot;", "&quot;****************&quot;"},
	{"--made-up", "&quot;%2D--made%2Dup", "&quot;%2D***********"},
	{"made up key", "made+up%20key made-up+key", "************* made-up+key"},
	{"100%25&amp;", "100%25&amp; 100%2525%26amp;", "*********** ***************"},
	{"it's-made-up", "it\\'s\\x2dmade%u002Dup.", "*********************."},
	{"made-fjord", "made-&fjlig;ord.", "***************."},
	{"made-up-key", "made%2Eup-key made%2-up-key", "made%2Eup-key made%2-up-key"},
	{"made-up-key", "made&#45up-key &#1114112;", "made&#45up-key &#1114112;"},
	/* Its base64 is "bWFkZT8/dXA+". */
	{"made??up>", " bWFkZT8\\/dXA%2B ", " *************** "},
};

START_TEST(masks_cover_just_the_secret)
{
	chance = chance_seeded(0);
	use(slice_of(cases[_i].secret));
	assert_slice(masked(slice_of(cases[_i].text), 0), cases[_i].seen);
	assert_slice(masked(slice_of(cases[_i].text), 1), cases[_i].seen);
}

/* A value of one repeated character has the most partial matches at once. */
START_TEST(the_longest_value_is_masked_in_bounded_memory)
{
	static const struct character repeated[] = {{"!", "excl"}, {"a", NULL}};

	chance = chance_seeded(_i);
	while (buffer_length(&value) < VALUE_MAX - 4) {
		const struct character *character = _i < 2 ? &repeated[_i] : any_character();
		buffer_add_text(&value, character->text);
		add_escaped(character);
	}
	use(buffer_slice(&value));
	ck_assert_uint_lt(scanner_size(scanner), (size_t)450 * VALUE_MAX);
	assert_masks(0, buffer_length(&text), 9000);
}

START_TEST(a_long_run_of_backslashes_is_masked_in_json)
{
	buffer_add_text(&value, "made");
	buffer_add_text(&text, "made");
	for (size_t i = 0; i < (size_t)4 * SCAN_BRANCHES_MAX; i++) {
		buffer_add_text(&value, "\\");
		buffer_add_text(&text, "\\\\");
	}
	buffer_add_text(&value, "up");
	buffer_add_text(&text, "up");
	use(buffer_slice(&value));
	assert_masks(0, buffer_length(&text), 0);
}

void unit_suite(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_loop_test(tests, any_mix_of_escapes_is_masked_and_a_near_miss_is_not, 0, SEEDS);
	tcase_add_loop_test(tests, masks_cover_just_the_secret, 0, COUNT_OF(cases));
	tcase_add_loop_test(tests, the_longest_value_is_masked_in_bounded_memory, 0, 3);
	tcase_add_test(tests, a_long_run_of_backslashes_is_masked_in_json);
}
