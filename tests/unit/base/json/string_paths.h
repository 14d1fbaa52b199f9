/*
 * Compares the vector path of base/json/string_scan.h with the scalar path. The unit test, the fuzz
 * target and string_neon.c share it, so it needs no test library.
 */
#pragma once

#include "base/json/string_scan.h"
#include "base/json/string_vector.h"
#include "tests/unit/chance.h"

enum {
	PATHS_TEXT_MAX = 400
};

static inline bool paths_agree_at(struct slice text, size_t cut, bool checks_utf8)
{
	struct string_scan scalar = {0}, scan = {0};
	size_t expected = string_scan_scalar(&scalar, text, checks_utf8);
	size_t length = string_scan(&scan, slice_head(text, cut), checks_utf8);

	if (length == cut)
		length += string_scan(&scan, slice_skip(text, cut), checks_utf8);
	return length == expected && scan.is_invalid == scalar.is_invalid &&
	       (scan.is_invalid || scan.step == scalar.step);
}

/* The vector path must also skip as far as it promises, or it could agree by doing nothing. */
static inline bool paths_agree_uncut(struct slice text, bool checks_utf8)
{
	struct string_scan scalar = {0};
	size_t expected = string_scan_scalar(&scalar, text, checks_utf8);
	size_t skipped = string_vector_skip(text, checks_utf8);

	return paths_agree_at(text, 0, checks_utf8) && skipped <= expected &&
	       (!string_vector_is_supported() || expected - skipped <= STRING_VECTOR_BLOCK);
}

static inline bool paths_agree_at_every_cut(struct slice text, bool checks_utf8)
{
	for (size_t cut = 1; cut <= text.length; cut++)
		if (!paths_agree_at(text, cut, checks_utf8))
			return false;
	return paths_agree_uncut(text, checks_utf8);
}

/* Fills `room` with valid content, and then may damage it or end the string in it. */
static inline struct slice paths_random_text(struct chance *chance, char room[PATHS_TEXT_MAX])
{
	static const char *const parts[] = {
		"a",
		"\\\\",
		"\\n",
		"\\\"",
		" return u!#",
		"\\t",
		"\\r",
		"\\/",
		"\\f",
		"\x7f",
		"\\b",
		"\\u00e9",
		"\\uD83f",
		"\xc2\x80",
		"\xdf\xbf",
		"\xe0\xa0\x80",
		"\xed\x9f\xbf",
		"\xef\xbf\xbf",
		"\xf0\x90\x80\x80",
		"\xf4\x8f\xbf\xbf",
	};
	static const char damage[] =
		"\"\\ugG:/@`\x1f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xe0\xed\xf0\xf4\xf5";
	size_t kinds = 1 + chance_below(chance, COUNT_OF(parts)), length = 0;

	while (length < PATHS_TEXT_MAX - 16) {
		struct slice part = slice_of(parts[chance_below(chance, kinds)]);

		slice_copy(room + length, part);
		length += part.length;
	}
	for (size_t count = chance_below(chance, 3); count--;)
		room[chance_below(chance, length)] = damage[chance_below(chance, sizeof damage)];
	return slice_make(room, length - chance_below(chance, 200));
}

/* Returns false, with the text in `room`, if the paths differ on one of `rounds` random texts. */
static inline bool paths_agree_on_random_texts(size_t rounds, char room[PATHS_TEXT_MAX])
{
	struct chance chance = chance_seeded(0);

	for (size_t round = 0; round < rounds; round++) {
		struct slice text = paths_random_text(&chance, room);
		bool checks_utf8 = round % 3;

		if (round % 100 ? !paths_agree_uncut(text, checks_utf8)
		                : !paths_agree_at_every_cut(text, checks_utf8))
			return false;
	}
	return true;
}

/* The same, for every byte after each of some beginnings, inside a block and across its end. */
static inline bool paths_agree_on_every_byte(char room[PATHS_TEXT_MAX])
{
	static const struct {
		const char *before, *after;
	} places[] = {
		{"", ""},
		{"\\", ""},
		{"\\", "0000"},
		{"\\\\", ""},
		{"\\u", "000"},
		{"\\u000", ""},
		{"", "\x80"},
		{"", "\x80\x80"},
		{"", "\xa0\x80"},
		{"", "\x80\x80\x80"},
		{"", "\x90\x80\x80"},
		{"\xc2", ""},
		{"\xe0", "\x80"},
		{"\xed", "\x80"},
		{"\xe1\x80", ""},
		{"\xf0", "\x80\x80"},
		{"\xf4", "\x80\x80"},
		{"\xf1\x80\x80", ""},
	};

	for (size_t i = 0; i < COUNT_OF(places) * 256 * 16; i++) {
		struct slice before = slice_of(places[i / 16 / 256].before);
		char *at = room + STRING_VECTOR_BLOCK - 7 + i % 8;

		memset(room, 'x', PATHS_TEXT_MAX);
		/* A rare escape sends the first block through the full check. */
		slice_copy(room, i & 8 ? SLICE("\\b") : SLICE("\\n"));
		slice_copy(at, before);
		at[before.length] = (char)(i / 16);
		slice_copy(at + before.length + 1, slice_of(places[i / 16 / 256].after));
		if (!paths_agree_uncut(slice_make(room, (size_t)3 * STRING_VECTOR_BLOCK), true))
			return false;
	}
	return true;
}
