#include "daemon/inspect/leak/leak_search.h"

#include "daemon/inspect/leak/candidates.h"

enum {
	TAIL = SHAPE_BEHIND + SHAPE_AHEAD,
	UNICODE_ESCAPE = sizeof "\\u0000" - 1,
};

/* A part of the stream that lies in one piece of memory. */
struct window {
	struct leak_search *search;
	struct slice text;
	uint64_t offset; /* of `text` in the stream */
	size_t end;      /* of the candidates that have enough text after them */
};

static bool starts_escape(const char *text, size_t at)
{
	size_t backslashes = 0;

	while (backslashes <= size_min(at, LEAK_HELD_BACK) && text[at - backslashes] == '\\')
		backslashes++;
	return backslashes % 2;
}

/* If the byte at `at` is inside an escape of JSON, returns where that starts, and otherwise `at`.
 */
static size_t start_of_character(const char *text, size_t at)
{
	for (size_t back = 1; back <= at && back < UNICODE_ESCAPE; back++)
		if ((back == 1 || text[at - back + 1] == 'u') && starts_escape(text, at - back))
			return at - back;
	return at;
}

/* Leaves the punctuation and the escapes of JSON, so that a prompt or a record stays valid. */
static void overwrite(char *text, size_t from, size_t to)
{
	for (size_t at = start_of_character(text, from); at < to; at++) {
		if (text[at] == '\\' && at + UNICODE_ESCAPE <= to && text[at + 1] == 'u') {
			slice_copy(text + at, SLICE("\\u002a"));
			at += UNICODE_ESCAPE - 1;
		} else if (text[at] == '\\') {
			at++;
		} else if (!slice_has(SLICE("\":,{}[]"), text[at])) {
			text[at] = '*';
		}
	}
}

static void mask(struct leak_search *search, uint64_t from, uint64_t to)
{
	struct buffer *masked = search->masked;

	if (masked && masked->data && !masked->overflowed && to > search->masked_from)
		overwrite(masked->data + masked->start,
		          from > search->masked_from ? (size_t)(from - search->masked_from) : 0,
		          (size_t)(to - search->masked_from));
}

/* Reads on to the offset `to`, or until it is known whether the string is a key. */
static void follow_string(struct leak_search *search, uint64_t to)
{
	for (; search->string != STRING_NONE && search->followed < to; search->followed++) {
		struct slice text = buffer_slice(search->masked);
		uint64_t at = search->followed - search->masked_from;

		if (at >= text.length)
			return;
		if (search->string == STRING_OPEN) {
			search->followed += text.data[at] == '\\';
			search->string = text.data[at] == '"' ? STRING_CLOSED : STRING_OPEN;
		} else if (!slice_has(SLICE(" \t\r\n"), text.data[at])) {
			search->has_masked_key |= text.data[at] == ':';
			search->string = STRING_NONE;
		}
	}
}

/* Unlike a shape, a value can be any text, such as a key by which a prompt has been judged. */
static void mask_value(struct leak_search *search, uint64_t from, uint64_t to)
{
	if (!search->masked || !search->masked->data || search->masked->overflowed ||
	    to <= search->masked_from)
		return;
	follow_string(search, to);

	size_t at = from > search->masked_from ? (size_t)(from - search->masked_from) : 0;
	search->followed =
		search->masked_from + start_of_character(search->masked->data + search->masked->start, at);
	search->string = STRING_OPEN;
	follow_string(search, to);
	search->has_masked_key |= search->string != STRING_OPEN;
	mask(search, from, to);
}

static bool report(struct leak_search *search, struct leak *leak)
{
	leak->place = search->place;
	if ((search->belongs && search->belongs(search, leak)) || !leaks_add(search->leaks, leak))
		return false;
	search->found++;
	return true;
}

/* Returns how much of the data it has read. */
static size_t find_values(struct leak_search *search, struct slice data, size_t budget)
{
	const struct leak_values *values = search->leaks->values;
	uint64_t end = search->length + data.length;

	for (size_t length;
	     (length = scanner_next_within(values->scanner, &search->scan, &data, &budget));) {
		struct leak leak = {.secret =
		                        values->names[scanner_matched(values->scanner, &search->scan)]};
		if (report(search, &leak))
			mask_value(search, end - data.length - length, end - data.length);
	}
	follow_string(search, end - data.length);
	return (size_t)(end - data.length - search->length);
}

/* Returns the offset in the stream at which the part ends. */
static uint64_t mask_part(const struct window *window, struct slice part)
{
	uint64_t from = window->offset + (size_t)(part.data - window->text.data);

	mask(window->search, from, from + part.length);
	return from + part.length;
}

static void mask_key_lines(const struct window *window)
{
	struct leak_search *search = window->search;

	while (search->key_rest && search->key_rest < window->offset + window->end) {
		struct slice rest = slice_skip(window->text, (size_t)(search->key_rest - window->offset));
		struct slice line = shapes_take_key_line(&rest);
		search->key_rest = line.length ? mask_part(window, line) : 0;
	}
}

static void examine_candidate(void *context, size_t at)
{
	const struct window *window = context;
	struct leak_search *search = window->search;
	const struct leaks *leaks = search->leaks;
	struct shape_match match = shapes_match(window->text, at);

	if (!match.kind || (leaks->is_placeholder && leaks->is_placeholder(leaks, match.text)))
		return;

	struct leak leak = {.kind = match.kind};
	shapes_fingerprint(match, slice_head(window->text, at + SHAPE_AHEAD), leak.fingerprint);
	if (!report(search, &leak))
		return;

	uint64_t end = mask_part(window, match.text);
	if (match.kind == &shapes_private_key && search->masked) {
		search->key_rest = end;
		mask_key_lines(window);
	}
}

static void examine(struct leak_search *search, struct slice text, uint64_t offset, bool is_end)
{
	struct window window = {search, text, offset,
	                        text.length - (is_end ? 0 : size_min(text.length, SHAPE_AHEAD))};

	if (offset + window.end <= search->examined)
		return;
	mask_key_lines(&window);
	candidates_visit(text, (size_t)(search->examined - offset), window.end, examine_candidate,
	                 &window);
	search->examined = offset + window.end;
}

/* Only the bytes around the joint of two pieces are copied. */
static void find_shapes(struct leak_search *search, struct slice data, bool is_end)
{
	struct buffer *tail = &search->tail;
	size_t kept = buffer_length(tail);

	if (kept) {
		buffer_add(tail, slice_head(data, TAIL));
		examine(search, buffer_slice(tail), search->length - kept, is_end && data.length <= TAIL);
		if (data.length <= TAIL) {
			buffer_consume(tail, buffer_length(tail) - size_min(buffer_length(tail), TAIL));
			return;
		}
		buffer_truncate(tail, 0);
	}
	examine(search, data, search->length, is_end);
	if (!is_end) {
		tail->limit = 8 * (size_t)TAIL;
		buffer_add(tail, slice_skip(data, data.length - size_min(data.length, TAIL)));
	}
}

size_t leak_search_add_within(struct leak_search *search, struct slice data, bool is_end,
                              size_t budget)
{
	if (search->leaks->values && search->leaks->values->scanner) {
		size_t length = find_values(search, data, budget);

		is_end &= length == data.length;
		data.length = length;
	}
	find_shapes(search, data, is_end);
	search->length += data.length;
	if (is_end) {
		search->key_rest = 0;
		search->string = STRING_NONE;
		scan_reset(&search->scan);
		leak_search_release(search);
	}
	return data.length;
}

void leak_search_add(struct leak_search *search, struct slice data, bool is_end)
{
	leak_search_add_within(search, data, is_end, SIZE_MAX);
}

void leak_search_release(struct leak_search *search)
{
	if (search->tail.data)
		buffer_release(&search->tail);
}
