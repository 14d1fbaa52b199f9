#include "base/json/pointer.h"
#include "base/table.h"
#include "broker/capture/capture.h"
#include "broker/capture/capture_seal.h"
#include "broker/scrub/scrub.h"

#include <jansson.h>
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
struct haul {
	const struct captor *captor;
	struct arena *arena;
	const struct capture *capture; /* the one that is being applied */
	struct buffer matches;
	bool needs_token, is_readable;
};

static void haul_release(struct haul *haul)
{
	buffer_release(&haul->matches);
}

static struct match *matches_of(const struct haul *haul)
{
	return (struct match *)(void *)haul->matches.data;
}

static size_t match_count(const struct haul *haul)
{
	return buffer_length(&haul->matches) / sizeof(struct match);
}

/* It will be written into a request's head. */
static bool is_visible(struct slice token)
{
	for (size_t i = 0; i < token.length; i++)
		if ((uint8_t)token.data[i] < ' ' || (uint8_t)token.data[i] > '~')
			return false;
	return true;
}

static bool take(struct haul *haul, struct slice old, struct slice token)
{
	struct match match = {.old = old, .token = token, .identity = haul->capture->identity};

	if (token.length > CAPTURE_TOKEN_MAX || !is_visible(token))
		return false;
	if (token.length)
		buffer_add(&haul->matches, slice_make(&match, sizeof match));
	return true;
}

static bool unescape(struct slice quoted, struct arena *arena, struct slice *text)
{
	json_t *string = json_loadb(quoted.data, quoted.length, JSON_DECODE_ANY, NULL);

	if (!string)
		return false;
	*text = arena_copy(arena, slice_of(json_string_value(string)));
	json_decref(string);
	return true;
}

static void take_value(struct slice value, void *context)
{
	struct haul *haul = context;
	struct slice inside = slice_skip(slice_head(value, value.length - 1), 1), token = inside;

	if (!slice_equal(value, SLICE("null")))
		haul->is_readable &= slice_starts_with(value, SLICE("\"")) &&
		                     (!slice_has(inside, '\\') || unescape(value, haul->arena, &token)) &&
		                     take(haul, inside, token);
}

static void take_json(struct haul *haul, struct slice pointer, struct slice body)
{
	enum json_search search = json_scan_each(body, pointer, take_value, haul);

	if (search == JSON_INVALID || search == JSON_TOO_DEEP ||
	    (search == JSON_REPEATED && !slice_has(pointer, '*')))
		haul->is_readable = false;
}

static bool take_fields(struct haul *haul, struct slice name, const struct fields *fields)
{
	for (size_t i = 0; i < fields->count; i++)
		if (slice_equal_caseless(fields->items[i].name, name) &&
		    !take(haul, fields->items[i].value, fields->items[i].value))
			return false;
	return true;
}

/* False if the head cannot pass. A body that cannot clears `is_readable`. */
static bool take_all(struct haul *haul, const struct fields *fields, struct slice body)
{
	const struct permit *permit = haul->captor->permit;

	for (size_t i = 0; (haul->capture = capture_at(permit->sandbox, i)); i++) {
		if (!capture_applies(haul->capture, permit->target))
			continue;
		haul->needs_token |= !haul->capture->is_optional;
		for (size_t j = 0; j < haul->capture->take.count; j++) {
			const struct place *place = &haul->capture->take.items[j];
			if (place->kind == PLACE_HEADER && !take_fields(haul, place->name, fields))
				return false;
			if (place->kind == PLACE_JSON && body.length)
				take_json(haul, place->name, body);
		}
	}
	return !haul->matches.overflowed;
}

/* By position, and then by identity, so that the order of `use` makes no difference. */
static int compare_matches(const void *a, const void *b)
{
	const struct match *first = a, *second = b;
	uintptr_t here = (uintptr_t)first->old.data, there = (uintptr_t)second->old.data;

	return here == there ? strcmp(first->identity, second->identity) : here > there ? 1 : -1;
}

/* Gives the first of the matches at one position a placeholder that names all their captures. */
static bool seal_position(struct haul *haul, struct match *matches, size_t count)
{
	SCOPED(buffer_release) struct buffer text = {.limit = CAPTURE_TEXT_MAX, .sensitive = true};
	SCOPED(buffer_release) struct buffer placeholder = buffer_growing(REWRITTEN_MAX);

	buffer_add(&text, matches->token);
	for (size_t i = 1; i < count; i++)
		if (strcmp(matches[i].identity, matches[i - 1].identity) != 0)
			buffer_format(&text, "\n%s", matches[i].identity);
	if (text.overflowed ||
	    !capture_seal(&placeholder, haul->captor->key, matches->identity, buffer_slice(&text)))
		return false;
	matches->placeholder = arena_copy(haul->arena, buffer_slice(&placeholder));
	return true;
}

static bool seal_all(struct haul *haul)
{
	struct match *matches = matches_of(haul);
	size_t count = match_count(haul);

	qsort(matches, count, sizeof *matches, compare_matches);
	for (size_t start = 0, end = 0; start < count; start = end) {
		while (end < count && matches[end].old.data == matches[start].old.data)
			end++;
		if (!seal_position(haul, &matches[start], end - start))
			return false;
	}
	return true;
}

/* NULL if the tokens are too large together. */
static struct scanner *make_scanner(const struct haul *haul)
{
	SCOPED(table_release) struct table seen = {0};
	struct slice *values = ARENA_NEW(haul->arena, struct slice, match_count(haul));
	size_t count = 0, bytes = 0;

	for (size_t i = 0; i < match_count(haul); i++) {
		struct slice value = capture_without_scheme(matches_of(haul)[i].token);
		if (table_add(&seen, value, values)) {
			values[count++] = value;
			bytes += value.length;
		}
	}
	return bytes <= DISTINCT_BYTES_MAX ? scanner_new(values, count) : NULL;
}

/* `text` with placeholders where its tokens stand, and stars wherever else they show. */
static bool rewrite_text(const struct haul *haul, const struct scanner *scanner, struct slice *text)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(REWRITTEN_MAX);
	bool found = false;
	/* Masks keep their length, so each token's position is the same in both texts. */
	struct slice masked = scrub_text(scanner, &found, *text, haul->arena);
	size_t done = 0;

	for (size_t i = 0; i < match_count(haul); i++) {
		const struct match *match = &matches_of(haul)[i];
		size_t at = (uintptr_t)match->old.data - (uintptr_t)text->data;
		if (match->placeholder.length == 0 || at >= text->length)
			continue;
		buffer_add(&out, slice_skip(slice_head(masked, at), done));
		buffer_add(&out, match->placeholder);
		done = at + match->old.length;
	}
	buffer_add(&out, slice_skip(masked, done));
	*text = arena_copy(haul->arena, buffer_slice(&out));
	return !out.overflowed;
}

static bool rewrite(const struct haul *haul, struct fields *fields, struct slice *body)
{
	struct scanner *scanner = make_scanner(haul);
	struct field *items = ARENA_NEW(haul->arena, struct field, fields->count);
	bool is_written = scanner && rewrite_text(haul, scanner, body), found = false;

	for (size_t i = 0; is_written && i < fields->count; i++) {
		items[i].name = scrub_text(scanner, &found, fields->items[i].name, haul->arena);
		items[i].value = fields->items[i].value;
		is_written = rewrite_text(haul, scanner, &items[i].value);
	}
	fields->items = items;
	scanner_drop(scanner);
	return is_written;
}

bool capture_answer(const struct captor *captor, bool is_success, struct fields *fields,
                    struct slice *body, struct arena *arena)
{
	SCOPED(haul_release)
	struct haul haul = {
		.captor = captor,
		.arena = arena,
		.matches = buffer_growing(MATCHES_MAX * sizeof(struct match)),
		.is_readable = true,
	};

	arena->sensitive = true;
	/* A reload may have taken the capture away since the request went out. */
	if (!capture_is_due(captor->permit) || !take_all(&haul, fields, *body))
		return false;
	/* A success without a token in any known place is likely to have it in another. */
	bool lacks_token = haul.needs_token && body->length && match_count(&haul) == 0;
	if (is_success && (!haul.is_readable || lacks_token))
		return false;
	if (!haul.is_readable)
		*body = SLICE("");
	return match_count(&haul) == 0 || (seal_all(&haul) && rewrite(&haul, fields, body));
}
