#include "daemon/audit/review/suggest/ids.h"

#include "base/text/number.h"

enum {
	HASH_LEAST = 7, /* the length of git's short hashes */
	TOKEN_LEAST = 16,
	VERSION_DIGITS_MAX = 2,
	DATA_LABEL_LEAST = 24,
	DATA_HOST_LEAST = 100,
};

struct character_counts {
	size_t digits, hex_letters, hyphens, others; /* others are neither letters nor underscores */
	size_t capitals;
	size_t longest_word, changes; /* between letters and digits */
};

static struct character_counts count_characters(struct slice text)
{
	struct character_counts counts = {0};

	for (size_t i = 0, word = 0; i < text.length; i++) {
		char c = text.data[i];
		bool is_digit = ascii_is_digit(c), in_word = is_digit || ascii_is_letter(c);

		counts.digits += is_digit;
		counts.hex_letters += !is_digit && number_digit(c) >= 0;
		counts.capitals += c >= 'A' && c <= 'Z';
		counts.hyphens += c == '-';
		counts.others += !in_word && c != '-' && c != '_';
		counts.changes += in_word && word && is_digit != ascii_is_digit(text.data[i - 1]);
		word = in_word ? word + 1 : 0;
		counts.longest_word = word > counts.longest_word ? word : counts.longest_word;
	}
	return counts;
}

/* A number, a hash, a UUID, or a token such as msg_01XFDUDYJgAACzvnptvVoYEL. */
static bool is_id(struct slice text)
{
	struct character_counts counts = count_characters(text);
	size_t hex = counts.digits + counts.hex_letters;

	if (counts.digits == 0 || counts.others)
		return false;
	return counts.digits == text.length || (hex == text.length && hex >= HASH_LEAST) ||
	       (hex == 32 && counts.hyphens == 4 && text.length == 36) ||
	       (counts.longest_word >= TOKEN_LEAST &&
	        (counts.changes >= 3 || counts.capitals > text.length / 3));
}

/* A prefix or an ending around an id is kept, as in sha256:* and *.json. */
static void fold_segment(struct buffer *out, struct slice segment)
{
	struct slice rest = segment, label, stem;

	if (slice_cut(&rest, ':', &label) && is_id(rest)) {
		buffer_format(out, "%.*s:*", SLICE_ARGS(label));
		return;
	}
	stem = slice_head(label, slice_find(label, SLICE(".")));
	rest = slice_skip(segment, stem.length);
	/* 1.2.3 is a version, and not an id followed by an ending. */
	if (is_id(stem) && (rest.length < 2 || !ascii_is_digit(rest.data[1])))
		buffer_format(out, "*%.*s", SLICE_ARGS(rest));
	else
		buffer_add(out, segment);
}

void ids_fold(struct buffer *out, struct slice path)
{
	bool more = slice_take_prefix(&path, SLICE("/"));

	for (bool is_first = true; more; is_first = false) {
		struct slice segment;

		more = slice_cut(&path, '/', &segment);
		buffer_add_byte(out, '/');
		/* As in /2/tweets, this is an API's version. */
		if (is_first && more && segment.length <= VERSION_DIGITS_MAX)
			buffer_add(out, segment);
		else
			fold_segment(out, segment);
	}
}

bool ids_follow_names(struct slice folded)
{
	bool follows_name = false;

	for (struct slice segment; folded.length;) {
		slice_cut(&folded, '/', &segment);
		if (slice_equal(segment, SLICE("*")) && !follows_name)
			return false;
		follows_name = segment.length && !slice_has(segment, '*');
	}
	return true;
}

bool ids_host_holds_data(struct slice host)
{
	if (host.length >= DATA_HOST_LEAST)
		return true;
	for (struct slice label; host.length;) {
		slice_cut(&host, '.', &label);

		struct character_counts counts = count_characters(label);
		if (counts.longest_word >= DATA_LABEL_LEAST && counts.digits)
			return true;
	}
	return false;
}
