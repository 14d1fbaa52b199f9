#include "broker/json_scan.h"

#include "base/encoding.h"
#include "base/number.h"

enum likeness {
	UNLIKE,
	SIMILAR,
	SAME
};

struct level {
	bool is_object;
	enum likeness on_path; /* of its own path to the beginning of the pointer */
	struct slice rest;     /* of the pointer, from its members on */
	uint64_t index;
};

struct scan {
	struct slice text;
	struct level levels[JSON_DEPTH_MAX];
	size_t depth;
	enum likeness on_path; /* with `rest`: the same for the value that comes next */
	struct slice rest;
	size_t found;
	struct slice value;
	bool is_exact;
	json_visitor *visit; /* NULL unless the pointer may have wildcards */
	void *context;
};

static char peek(struct scan *scan)
{
	while (scan->text.length && slice_has(SLICE(" \t\r\n"), scan->text.data[0]))
		scan->text = slice_skip(scan->text, 1);
	return (char)(scan->text.length ? scan->text.data[0] : '\0');
}

static bool take(struct scan *scan, char c)
{
	return peek(scan) == c && slice_take_prefix(&scan->text, slice_make(&c, 1));
}

/* A byte that is not UTF-8 stands for itself. */
static int take_code_point(struct slice *text)
{
	uint32_t code_point = (uint8_t)text->data[0];
	size_t length = code_point < 0x80 ? 1 : utf8_decode(*text, &code_point);
	int c = length ? (int)code_point : (uint8_t)text->data[0];

	*text = slice_skip(*text, length ? length : 1);
	return c;
}

/* The next character of a string's inside, or -1 if it may not stand there. */
static int take_character(struct slice *text)
{
	static const char escapes[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
	int c = take_code_point(text);
	uint64_t unit;

	if (c != '\\')
		return c < ' ' ? -1 : c;
	if (slice_take_prefix(text, SLICE("u"))) {
		bool valid = text->length >= 4 && number_parse_hex(slice_head(*text, 4), UINT16_MAX, &unit);
		*text = slice_skip(*text, 4);
		return valid ? (int)unit : -1;
	}
	const char *escape = text->length ? memchr(escapes, text->data[0], sizeof escapes - 1) : NULL;
	*text = slice_skip(*text, 1);
	return escape ? meanings[escape - escapes] : -1;
}

/* Skips the characters that stand for themselves, which are most of a large body. */
static struct slice skip_plain(struct slice text)
{
	size_t at = 0;

	while (at < text.length && (uint8_t)text.data[at] >= ' ' && text.data[at] != '"' &&
	       text.data[at] != '\\')
		at++;
	return slice_skip(text, at);
}

static bool take_string(struct scan *scan, struct slice *inside)
{
	if (!take(scan, '"'))
		return false;
	*inside = scan->text;
	while ((scan->text = skip_plain(scan->text)).length && scan->text.data[0] != '"')
		if (take_character(&scan->text) < 0)
			return false;
	inside->length -= scan->text.length;
	return slice_take_prefix(&scan->text, SLICE("\""));
}

static bool take_digits(struct slice *text)
{
	size_t count = 0;

	while (count < text->length && ascii_is_digit(text->data[count]))
		count++;
	*text = slice_skip(*text, count);
	return count > 0;
}

static bool take_number(struct slice *text)
{
	slice_take_prefix(text, SLICE("-"));
	if (!slice_take_prefix(text, SLICE("0")) && !take_digits(text))
		return false;
	if (slice_take_prefix(text, SLICE(".")) && !take_digits(text))
		return false;
	if (!slice_take_prefix(text, SLICE("e")) && !slice_take_prefix(text, SLICE("E")))
		return true;
	if (!slice_take_prefix(text, SLICE("+")))
		slice_take_prefix(text, SLICE("-"));
	return take_digits(text);
}

static bool take_scalar(struct scan *scan)
{
	struct slice inside, *text = &scan->text;

	if (peek(scan) == '"')
		return take_string(scan, &inside);
	return slice_take_prefix(text, SLICE("true")) || slice_take_prefix(text, SLICE("false")) ||
	       slice_take_prefix(text, SLICE("null")) || take_number(text);
}

/* Go's reader also takes the Kelvin sign for k, and the long s for s. */
static int fold(int c)
{
	return c == 0x212a ? 'k' : c == 0x17f ? 's' : c < 0x80 ? ascii_lower((char)c) : c;
}

static enum likeness compare_key(struct slice key, struct slice token)
{
	enum likeness likeness = SAME;

	while (key.length && token.length) {
		int wanted = take_code_point(&token), c = take_character(&key);
		if (wanted == '~' && token.length)
			wanted = take_code_point(&token) == '1' ? '/' : '~';
		if (fold(c) != fold(wanted))
			return UNLIKE;
		likeness = c == wanted ? likeness : SIMILAR;
	}
	return key.length || token.length ? UNLIKE : likeness;
}

static enum likeness compare_member(const struct level *level, struct slice key, struct slice token)
{
	uint64_t index;

	if (level->on_path == UNLIKE || level->rest.length == 0)
		return UNLIKE;
	if (!level->is_object)
		return number_parse(token, UINT64_MAX, &index) && index == level->index ? level->on_path
		                                                                        : UNLIKE;
	enum likeness likeness = compare_key(key, token);
	return likeness == SAME ? level->on_path : likeness;
}

/* Reads up to the value of the innermost container's next member. */
static bool begin_member(struct scan *scan)
{
	struct level *level = &scan->levels[scan->depth - 1];
	struct slice after = slice_skip(level->rest, 1), key = {0};
	struct slice token = slice_head(after, slice_find(after, SLICE("/")));

	if (level->is_object && !(take_string(scan, &key) && take(scan, ':')))
		return false;
	scan->rest = slice_skip(after, token.length);
	bool is_any = scan->visit && slice_equal(token, SLICE("*"));
	scan->on_path = is_any ? level->on_path : compare_member(level, key, token);
	level->index++;
	return true;
}

/* After a value: closes what ends here, and goes on to the next member if there is one. */
static bool move_on(struct scan *scan)
{
	while (scan->depth && take(scan, scan->levels[scan->depth - 1].is_object ? '}' : ']'))
		scan->depth--;
	return scan->depth == 0 || (take(scan, ',') && begin_member(scan));
}

static enum json_search take_value(struct scan *scan)
{
	char first = peek(scan);
	struct slice start = scan->text;
	bool is_wanted = scan->on_path != UNLIKE && scan->rest.length == 0;
	bool opens = take(scan, '{') || take(scan, '[');

	if (!opens && !take_scalar(scan))
		return JSON_INVALID;
	if (is_wanted) {
		scan->found++;
		scan->is_exact = scan->on_path == SAME;
		scan->value = slice_head(start, start.length - scan->text.length);
		if (scan->visit)
			scan->visit(scan->value, scan->context);
	}
	if (opens && scan->depth == JSON_DEPTH_MAX)
		return JSON_TOO_DEEP;
	if (opens)
		scan->levels[scan->depth++] = (struct level){first == '{', scan->on_path, scan->rest, 0};
	bool has_member = opens && peek(scan) != (first == '{' ? '}' : ']');
	return (has_member ? begin_member(scan) : move_on(scan)) ? JSON_FOUND : JSON_INVALID;
}

static enum json_search scan_all(struct scan *scan, struct slice *value)
{
	do {
		enum json_search step = take_value(scan);
		if (step != JSON_FOUND)
			return step;
	} while (scan->depth);
	peek(scan);
	if (scan->text.length)
		return JSON_INVALID;
	*value = scan->value;
	if (scan->found != 1)
		return scan->found ? JSON_REPEATED : JSON_ABSENT;
	return scan->is_exact ? JSON_FOUND : JSON_SIMILAR;
}

enum json_search json_scan(struct slice text, struct slice pointer, struct slice *value)
{
	return scan_all(&(struct scan){.text = text, .on_path = SAME, .rest = pointer}, value);
}

enum json_search json_scan_each(struct slice text, struct slice pointer, json_visitor *visit,
                                void *context)
{
	struct scan scan = {
		.text = text, .on_path = SAME, .rest = pointer, .visit = visit, .context = context};

	return scan_all(&scan, &(struct slice){0});
}
