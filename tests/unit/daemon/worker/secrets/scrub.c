/*
 * The forms are spelled here with OpenSSL, jansson and printf, so that they check those of
 * forms.c.
 */
#include "daemon/worker/secrets/websocket_filters.h"
#include "tests/unit/chance.h"
#include "tests/unit/unit.h"

#include <jansson.h>
#include <openssl/evp.h>

#define ZLIB_CONST
#include <zlib.h>

enum {
	ROOM = 4096,
	LONG_TEXT = 256 * 1024,
	STEP = 16 * 1024, /* of decoded text */
	SEEDS = 6,
	FORMS = 14
};

static struct arena arena;
static struct slice value;
static struct scanner *scanner;
static bool found;
static size_t pauses;

/* A text, and the span of it that depends on the secret alone. No form has a line feed. */
struct sample {
	struct slice text;
	size_t from, to;
};

static struct buffer new_buffer(void)
{
	return buffer_fixed(arena_new(&arena, ROOM, 1), ROOM);
}

static void make_secret(int seed)
{
	static const char *const letters[] = {"a", "a",  "Z",  "7", "-", "/", "+",
	                                      " ", "\"", "\\", "?", "~", "é", "🔑"};
	struct chance chance = chance_seeded(seed);
	struct buffer text = new_buffer();

	for (int i = 0; i < 12 + seed; i++)
		buffer_add_text(&text, CHANCE_PICK(&chance, letters));
	value = buffer_slice(&text);
	scanner = scanner_new((struct slice[]){SLICE("another-secret"), value}, 2);
}

static void tear_down(void)
{
	scanner_drop(scanner);
	arena_release(&arena);
}

static struct sample framed(struct slice form, size_t from, size_t to)
{
	return (struct sample){slice_of(arena_format(&arena, "\n%.*s\n", SLICE_ARGS(form))), from + 1,
	                       to + 1};
}

static struct sample in_base64(const char *before, const char *after, bool for_urls)
{
	struct slice plain =
		slice_of(arena_format(&arena, "%s%.*s%s", before, SLICE_ARGS(value), after));
	char form[ROOM];

	EVP_EncodeBlock((unsigned char *)form, (const unsigned char *)plain.data, (int)plain.length);
	for (char *c = form; for_urls && (c = strpbrk(c, "+/"));)
		*c = *c == '+' ? '-' : '_';
	return framed(slice_of(form), (8 * strlen(before) + 5) / 6,
	              8 * (strlen(before) + value.length) / 6);
}

static struct sample in_digits(bool percent, bool upper_case)
{
	struct buffer form = new_buffer();

	for (size_t i = 0; i < value.length; i++) {
		char c = value.data[i];
		if (percent && slice_has(SLICE("aZ7-~"), c))
			buffer_add_byte(&form, c);
		else
			buffer_format(&form, upper_case ? "%s%02X" : "%s%02x", percent ? "%" : "", (uint8_t)c);
	}
	return framed(buffer_slice(&form), 0, buffer_length(&form));
}

static struct sample in_json(size_t flags)
{
	json_t *string = json_stringn(value.data, value.length);
	char form[ROOM];
	size_t length = json_dumpb(string, form, sizeof form, JSON_ENCODE_ANY | flags);

	json_decref(string);
	return framed(slice_make(form, length), 1, length - 1);
}

static struct sample sample_of(int form)
{
	static const char *const before[] = {"user:", "u:x", "git:"};

	if (form < 6)
		return in_base64(before[form % 3], "more", form >= 3);
	if (form < 10)
		return in_digits(form >= 8, form % 2);
	if (form < 12)
		return in_json(form == 10 ? 0 : JSON_ENSURE_ASCII);
	return form == 12 ? in_base64("x-access-token:", "", false) : framed(value, 0, value.length);
}

static struct sample spoiled(struct sample sample)
{
	struct buffer text = new_buffer();

	buffer_add(&text, slice_head(sample.text, sample.to - 2));
	buffer_add_byte(&text, '\n');
	buffer_add(&text, slice_skip(sample.text, sample.to - 1));
	return (struct sample){buffer_slice(&text), 0, 0};
}

/* Runs the chain until it has no work left, and counts its pauses. NULL for `data` is the end. */
static enum reason run_out(struct filter_chain *chain, const struct slice *data, struct buffer *out)
{
	enum reason reason = filter_chain_run(chain, data, out);

	for (; reason == REASON_NONE && filter_chain_is_paused(chain); pauses++)
		reason = filter_chain_run(chain, &SLICE(""), out);
	return reason;
}

/* Frees the filter. */
static enum reason pass_split(struct filter *filter, struct slice input, size_t cut,
                              struct buffer *out)
{
	SCOPED(filter_chain_release) struct filter_chain chain = {0};
	const struct slice first = slice_head(input, cut), second = slice_skip(input, cut);

	filter_chain_add(&chain, FILTER_SCRUB, filter);
	buffer_truncate(out, 0);
	found = false;
	pauses = 0;
	enum reason reason = run_out(&chain, &first, out);
	if (reason == REASON_NONE)
		reason = run_out(&chain, &second, out);
	return reason == REASON_NONE ? run_out(&chain, NULL, out) : reason;
}

static bool is_masked(struct slice seen, struct sample sample)
{
	if (seen.length != sample.text.length || found != (sample.to > 0))
		return false;
	for (size_t i = 0; i < seen.length; i++) {
		bool is_star = seen.data[i] == '*',
			 may_be_star = sample.to && i >= sample.to && sample.text.data[i] != '\n';
		if (i >= sample.from && i < sample.to
		        ? !is_star
		        : seen.data[i] != sample.text.data[i] && !(is_star && may_be_star))
			return false;
	}
	return true;
}

static void check_plain(struct sample sample)
{
	struct buffer out = new_buffer();

	for (size_t cut = 0; cut <= sample.text.length; cut++)
		if (pass_split(scrub_plain_new(scanner, &found), sample.text, cut, &out) != REASON_NONE ||
		    !is_masked(buffer_slice(&out), sample))
			ck_abort_msg("cut at %zu: %s", cut, buffer_text(&out));
}

/* One message in two frames, each with a length of two bytes, and a ping between them. */
static void add_frames(struct buffer *out, struct slice text, size_t cut)
{
	buffer_add(out, SLICE("\x01\x7e"));
	buffer_add_counted(out, slice_head(text, cut), 2);
	buffer_add(out, SLICE("\x89\x01?\x80\x7e"));
	buffer_add_counted(out, slice_skip(text, cut), 2);
}

static void check_websocket(struct sample sample)
{
	struct buffer masked = new_buffer(), out = new_buffer(), input = new_buffer(),
				  wanted = new_buffer();

	ck_assert_int_eq(pass_split(scrub_plain_new(scanner, &found), sample.text, 0, &masked),
	                 REASON_NONE);
	for (size_t cut = 0; cut <= sample.text.length; cut++) {
		buffer_truncate(&input, 0);
		buffer_truncate(&wanted, 0);
		add_frames(&input, sample.text, cut);
		add_frames(&wanted, buffer_slice(&masked), cut);
		for (size_t read = cut; read <= cut + 11; read++)
			if (pass_split(websocket_scrub_new(scanner, &found), buffer_slice(&input), read,
			               &out) != REASON_NONE ||
			    !slice_equal(buffer_slice(&out), buffer_slice(&wanted)))
				ck_abort_msg("frames cut at %zu, reads at %zu", cut, read);
	}
}

static struct slice packed(struct slice text, int bits, int level)
{
	char *room = arena_new(&arena, text.length + ROOM, 1);
	z_stream stream = {.next_in = (const Bytef *)text.data,
	                   .avail_in = (uInt)text.length,
	                   .next_out = (Bytef *)room,
	                   .avail_out = (uInt)text.length + ROOM};

	ck_assert_int_eq(deflateInit2(&stream, level, Z_DEFLATED, bits, 1, Z_DEFAULT_STRATEGY), Z_OK);
	ck_assert_int_eq(deflate(&stream, Z_FINISH), Z_STREAM_END);
	deflateEnd(&stream);
	return slice_make(room, stream.total_out);
}

static size_t unpacked_length(struct slice bytes, int bits)
{
	static Bytef room[LONG_TEXT];
	z_stream stream = {.next_in = (const Bytef *)bytes.data,
	                   .avail_in = (uInt)bytes.length,
	                   .next_out = room,
	                   .avail_out = sizeof room};

	ck_assert_int_eq(inflateInit2(&stream, bits), Z_OK);
	inflate(&stream, Z_SYNC_FLUSH);
	inflateEnd(&stream);
	return stream.total_out;
}

static void check_compressed(struct sample sample, int bits, int level)
{
	struct slice input = packed(sample.text, bits, level);
	struct buffer out = new_buffer();

	for (size_t cut = 0; cut <= input.length; cut++) {
		enum reason reason =
			pass_split(scrub_compressed_new(scanner, CODING_DEFLATE, &found), input, cut, &out);
		struct slice seen = buffer_slice(&out);
		bool is_cut = reason == REASON_UNSCANNABLE && found && slice_starts_with(input, seen);
		bool is_whole = reason == REASON_NONE && !found && slice_equal(input, seen);
		if (sample.to ? !is_cut || unpacked_length(seen, bits) > sample.from : !is_whole)
			ck_abort_msg("%d bits, cut at %zu: %.*s", bits, cut, SLICE_ARGS(sample.text));
	}
}

START_TEST(no_form_gets_out_and_near_misses_pass)
{
	static const int formats[] = {MAX_WBITS + 16, MAX_WBITS, -MAX_WBITS};

	make_secret(_i / FORMS);
	const struct sample sample = sample_of(_i % FORMS), samples[] = {sample, spoiled(sample)};
	for (size_t i = 0; i < COUNT_OF(samples); i++) {
		check_plain(samples[i]);
		check_websocket(samples[i]);
		for (size_t j = 0; j < COUNT_OF(formats); j++)
			check_compressed(samples[i], formats[j],
			                 _i / FORMS % 2 ? Z_NO_COMPRESSION : Z_BEST_SPEED);
	}
}

/* The secret lies across the end of a step, in text that compresses well or badly. */
START_TEST(a_long_compressed_body_is_scanned_in_steps)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(2 * (size_t)LONG_TEXT);
	struct chance chance = chance_seeded(_i);
	char *text = arena_new(&arena, LONG_TEXT, 1);

	make_secret(_i);
	for (size_t i = 0; i < LONG_TEXT; i++)
		text[i] = (char)('0' + chance_below(&chance, _i % 2 ? 1 : 64));

	struct slice input = packed(slice_make(text, LONG_TEXT), MAX_WBITS, Z_BEST_SPEED);
	ck_assert_int_eq(pass_split(scrub_compressed_new(scanner, CODING_DEFLATE, &found), input,
	                            chance_below(&chance, input.length), &out),
	                 REASON_NONE);
	ck_assert(slice_equal(buffer_slice(&out), input));
	ck_assert_uint_ge(pauses, LONG_TEXT / STEP / 2);

	size_t at = STEP * (1 + chance_below(&chance, 8)) - chance_below(&chance, value.length);
	slice_copy(text + at, value);
	input = packed(slice_make(text, LONG_TEXT), MAX_WBITS, Z_BEST_SPEED);
	ck_assert_int_eq(
		pass_split(scrub_compressed_new(scanner, CODING_DEFLATE, &found), input, 0, &out),
		REASON_UNSCANNABLE);
	ck_assert(found && slice_starts_with(input, buffer_slice(&out)));
	ck_assert_uint_le(unpacked_length(buffer_slice(&out), MAX_WBITS), at);
}

/* Empty blocks decode to nothing, but reading them costs time. */
START_TEST(a_long_compressed_body_without_text_is_read_in_steps)
{
	SCOPED(buffer_release) struct buffer input = buffer_growing(LONG_TEXT);
	SCOPED(buffer_release) struct buffer out = buffer_growing(LONG_TEXT);

	make_secret(0);
	while (buffer_length(&input) < LONG_TEXT / 2)
		buffer_add(&input, SLICE("\0\0\0\xff\xff"));
	ck_assert_int_eq(pass_split(scrub_compressed_new(scanner, CODING_DEFLATE, &found),
	                            buffer_slice(&input), 0, &out),
	                 REASON_NONE);
	ck_assert_uint_eq(buffer_length(&out), buffer_length(&input));
	ck_assert_uint_ge(pauses, buffer_length(&input) / STEP);
}

START_TEST(only_a_possible_beginning_is_held_back)
{
	make_secret(_i);
	for (size_t length = 0; length < value.length; length++) {
		struct mask mask = {.scanner = scanner, .found = &found};
		struct buffer out = new_buffer();
		mask_feed(&mask, SLICE("data: 1\n"), &out);
		mask_feed(&mask, slice_head(value, length), &out);
		assert_slice(buffer_slice(&out), "data: 1\n");
		mask_finish(&mask, &out);
		ck_assert(slice_equal(slice_skip(buffer_slice(&out), 8), slice_head(value, length)));
	}
}

START_TEST(overlapping_secrets_are_all_masked)
{
	scanner = scanner_new(
		(struct slice[]){SLICE("one-two"), SLICE("two-three"), SLICE("a-one-two-b")}, 3);
	assert_slice(scrub_text(scanner, &found, SLICE("a-one-two-three one-tone-two"), &arena),
	             "a-************* one-t*******");
	ck_assert(scanner_knows(scanner, SLICE("one-two")) &&
	          !scanner_knows(scanner, SLICE("a-one-two")));
}

void unit_suite(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, tear_down);
	tcase_add_loop_test(tests, no_form_gets_out_and_near_misses_pass, 0, SEEDS * FORMS);
	tcase_add_loop_test(tests, a_long_compressed_body_is_scanned_in_steps, 0, SEEDS);
	tcase_add_test(tests, a_long_compressed_body_without_text_is_read_in_steps);
	tcase_add_loop_test(tests, only_a_possible_beginning_is_held_back, 0, SEEDS);
	tcase_add_test(tests, overlapping_secrets_are_all_masked);
}
