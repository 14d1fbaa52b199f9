/* Finds the tokens in an answer, and replaces them with placeholders. */
#include "base/json/pointer.h"
#include "base/json/reader.h"
#include "base/table.h"
#include "broker/capture/capture.h"
#include "broker/capture/capture_seal.h"
#include "broker/scrub/scrub.h"

#include <stdlib.h>

enum {
	REWRITTEN_MAX = 2 * CAPTURE_ANSWER_MAX,
	MATCHES_MAX = 4096,
	/* The scanner that masks other copies of the tokens is some hundred times their size. */
	DISTINCT_BYTES_MAX = 128 * 1024,
};

/* A token that one capture found. Several captures may find the same one. */
struct match {
	struct slice old; /* a field's value, or a part of the body */
	struct slice token;
	const char *identity;
	struct slice placeholder; /* only in the first match at each position */
};

/* The tokens of one answer. */
struct captured_tokens {
	const struct capture_context *context;
	struct arena *arena;
	const struct capture *capture; /* the one that is being applied */
	struct buffer matches;
	bool needs_token, is_readable;
};

static void captured_tokens_release(struct captured_tokens *captured)
{
	buffer_release(&captured->matches);
}

static struct match *matches_of(const struct captured_tokens *captured)
{
	return (struct match *)(void *)captured->matches.data;
}

static size_t match_count(const struct captured_tokens *captured)
{
	return buffer_length(&captured->matches) / sizeof(struct match);
}

/* A token must be printable ASCII, because it will be written into a request's head. */
static bool is_visible(struct slice token)
{
	for (size_t i = 0; i < token.length; i++)
		if ((uint8_t)token.data[i] < ' ' || (uint8_t)token.data[i] > '~')
			return false;
	return true;
}

static bool take(struct captured_tokens *captured, struct slice old, struct slice token)
{
	struct match match = {.old = old, .token = token, .identity = captured->capture->identity};

	if (token.length > CAPTURE_TOKEN_MAX || !is_visible(token))
		return false;
	if (token.length)
		buffer_add(&captured->matches, slice_make(&match, sizeof match));
	return true;
}

static void take_value(struct slice value, void *context)
{
	struct captured_tokens *captured = context;
	struct slice inside = slice_skip(slice_head(value, value.length - 1), 1);

	if (!slice_equal(value, SLICE("null")))
		captured->is_readable &= slice_starts_with(value, SLICE("\"")) &&
		                         take(captured, inside, json_unescaped(inside, captured->arena));
}

static void take_json(struct captured_tokens *captured, struct slice pointer, struct slice body)
{
	enum json_search search = json_scan_each(body, pointer, take_value, captured);

	if (search == JSON_INVALID || search == JSON_TOO_DEEP ||
	    (search == JSON_REPEATED && !slice_has(pointer, '*')))
		captured->is_readable = false;
}

static bool take_fields(struct captured_tokens *captured, struct slice name,
                        const struct fields *fields)
{
	for (size_t i = 0; i < fields->count; i++)
		if (slice_equal_caseless(fields->items[i].name, name) &&
		    !take(captured, fields->items[i].value, fields->items[i].value))
			return false;
	return true;
}

/* Returns false if the answer must be refused. An unreadable body only clears `is_readable`. */
static bool take_all(struct captured_tokens *captured, const struct fields *fields,
                     struct slice body)
{
	const struct permit *permit = captured->context->permit;

	for (size_t i = 0; (captured->capture = capture_at(permit->sandbox, i)); i++) {
		if (!capture_applies(captured->capture, permit->target))
			continue;
		captured->needs_token |= !captured->capture->is_optional;
		for (size_t j = 0; j < captured->capture->take.count; j++) {
			const struct place *place = &captured->capture->take.items[j];
			if (place->kind == PLACE_HEADER && !take_fields(captured, place->name, fields))
				return false;
			if (place->kind == PLACE_JSON && body.length)
				take_json(captured, place->name, body);
		}
	}
	return !captured->matches.overflowed;
}

/* Sorts by position and then by identity, so that the order of `use` makes no difference. */
static int compare_matches(const void *a, const void *b)
{
	const struct match *first = a, *second = b;
	uintptr_t here = (uintptr_t)first->old.data, there = (uintptr_t)second->old.data;

	return here == there ? strcmp(first->identity, second->identity) : here > there ? 1 : -1;
}

/* For matches at the same position, gives the first a placeholder that names all their captures. */
static bool seal_position(struct captured_tokens *captured, struct match *matches, size_t count)
{
	SCOPED(buffer_release) struct buffer text = {.limit = CAPTURE_TEXT_MAX, .sensitive = true};
	SCOPED(buffer_release) struct buffer placeholder = buffer_growing(REWRITTEN_MAX);

	buffer_add(&text, matches->token);
	for (size_t i = 1; i < count; i++)
		if (strcmp(matches[i].identity, matches[i - 1].identity) != 0)
			buffer_format(&text, "\n%s", matches[i].identity);
	if (text.overflowed ||
	    !capture_seal(&placeholder, captured->context->key, matches->identity, buffer_slice(&text)))
		return false;
	matches->placeholder = arena_copy(captured->arena, buffer_slice(&placeholder));
	return true;
}

static bool seal_all(struct captured_tokens *captured)
{
	struct match *matches = matches_of(captured);
	size_t count = match_count(captured);

	qsort(matches, count, sizeof *matches, compare_matches);
	for (size_t start = 0, end = 0; start < count; start = end) {
		while (end < count && matches[end].old.data == matches[start].old.data)
			end++;
		if (!seal_position(captured, &matches[start], end - start))
			return false;
	}
	return true;
}

/* Returns NULL if the distinct tokens together exceed DISTINCT_BYTES_MAX. */
static struct scanner *make_scanner(const struct captured_tokens *captured)
{
	SCOPED(table_release) struct table seen = {0};
	struct slice *values = ARENA_NEW(captured->arena, struct slice, match_count(captured));
	size_t count = 0, bytes = 0;

	for (size_t i = 0; i < match_count(captured); i++) {
		struct slice value = capture_without_scheme(matches_of(captured)[i].token);
		if (table_add(&seen, value, values)) {
			values[count++] = value;
			bytes += value.length;
		}
	}
	return bytes <= DISTINCT_BYTES_MAX ? scanner_new(values, count) : NULL;
}

/* Replaces the matches in `*text` with placeholders, and masks other copies of the tokens. */
static bool rewrite_text(const struct captured_tokens *captured, const struct scanner *scanner,
                         struct slice *text)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(REWRITTEN_MAX);
	bool found = false;
	/* Masking keeps the length, so each token has the same offset in both texts. */
	struct slice masked = scrub_text(scanner, &found, *text, captured->arena);
	size_t done = 0;

	for (size_t i = 0; i < match_count(captured); i++) {
		const struct match *match = &matches_of(captured)[i];
		size_t at = (uintptr_t)match->old.data - (uintptr_t)text->data;
		if (match->placeholder.length == 0 || at >= text->length)
			continue;
		buffer_add(&out, slice_skip(slice_head(masked, at), done));
		buffer_add(&out, match->placeholder);
		done = at + match->old.length;
	}
	buffer_add(&out, slice_skip(masked, done));
	*text = arena_copy(captured->arena, buffer_slice(&out));
	return !out.overflowed;
}

static bool rewrite(const struct captured_tokens *captured, struct fields *fields,
                    struct slice *body)
{
	struct scanner *scanner = make_scanner(captured);
	struct field *items = ARENA_NEW(captured->arena, struct field, fields->count);
	bool is_written = scanner && rewrite_text(captured, scanner, body), found = false;

	for (size_t i = 0; is_written && i < fields->count; i++) {
		items[i].name = scrub_text(scanner, &found, fields->items[i].name, captured->arena);
		items[i].value = fields->items[i].value;
		is_written = rewrite_text(captured, scanner, &items[i].value);
	}
	fields->items = items;
	scanner_drop(scanner);
	return is_written;
}

bool capture_answer(const struct capture_context *context, bool is_success, struct fields *fields,
                    struct slice *body, struct arena *arena)
{
	SCOPED(captured_tokens_release)
	struct captured_tokens captured = {
		.context = context,
		.arena = arena,
		.matches = buffer_growing(MATCHES_MAX * sizeof(struct match)),
		.is_readable = true,
	};

	arena->sensitive = true;
	/* A reload may have removed the capture since the request was sent. */
	if (!capture_is_due(context->permit) || !take_all(&captured, fields, *body))
		return false;
	/* If a successful answer has no token in a known place, it probably has one elsewhere. */
	bool lacks_token = captured.needs_token && body->length && match_count(&captured) == 0;
	if (is_success && (!captured.is_readable || lacks_token))
		return false;
	if (!captured.is_readable)
		*body = SLICE("");
	return match_count(&captured) == 0 || (seal_all(&captured) && rewrite(&captured, fields, body));
}
