/* Messages from text, for the tests of parsers. */
#pragma once

#include "daemon/wire/http1/http1_head.h"
#include "tests/unit/policy/fixture.h"

/* The first bytes in a block of just their size, so that ASan sees a read past them. Free it. */
static inline char *fixture_prefix(struct slice input, size_t length)
{
	char *copy = memory_new(length ? length : 1, 1);

	return input.length ? memcpy(copy, input.data, length) : copy;
}

/* The request borrows `head`, which must be valid. */
static inline struct message fixture_request(const char *head, struct arena *arena)
{
	struct http1_scan scan = {0};
	struct http1_terms terms = {0};
	struct message request = {0};
	struct failure failure;

	ck_assert(http1_scan(&scan, HTTP1_REQUEST, slice_of(head), &failure) && scan.done);
	struct http1_text text = {slice_of(head), scan.lines, arena};
	ck_assert_msg(http1_parse_request(text, &request, &terms, &failure), "%s", failure.cause);
	return request;
}

/* Writes " name=value" for each field. */
static inline void fixture_list_fields(struct buffer *out, const struct fields *fields)
{
	for (size_t i = 0; i < fields->count; i++)
		buffer_format(out, " %.*s=%.*s", SLICE_ARGS(fields->items[i].name),
		              SLICE_ARGS(fields->items[i].value));
}

#define assert_bytes(buffer, expected) ck_assert(slice_equal(buffer_slice(buffer), expected))
