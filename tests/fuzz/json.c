/*
 * Fuzzes JSON and the inspectors that read it. jansson must read everything that the strict reader
 * accepts, as the same values. MCP and model requests get the checks in inspect.h. A list of tools
 * must be filtered the same however it is split, and show only tools that may be called.
 * Server-sent events must parse the same however they are split.
 */
#include "base/codec/sse.h"
#include "base/json/pointer.h"
#include "daemon/inspect/json/strict_json.h"
#include "daemon/inspect/mcp/mcp_listing.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/inspect.h"

#include <jansson.h>

/* Sets `*is_beyond` if jansson hit one of its own limits, or a lone surrogate, which Node sends. */
static json_t *load(struct slice text, bool *is_beyond)
{
	json_error_t error;
	json_t *value = json_loadb(text.data, text.length,
	                           JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &error);

	*is_beyond = !value && (json_error_code(&error) == json_error_numeric_overflow ||
	                        json_error_code(&error) == json_error_null_byte_in_key ||
	                        strstr(error.text, "invalid Unicode"));
	return value;
}

static void compare_members(struct slice value, const json_t *peer)
{
	size_t count = 0;

	for (struct strict_json_walk walk = {.rest = value}; strict_json_next(&walk); count++) {
		struct slice key = arena_copy(&fuzz_arena, strict_json_text(walk.key, &fuzz_arena));
		const json_t *member =
			json_is_array(peer) ? json_array_get(peer, count) : json_object_get(peer, key.data);
		bool is_beyond;
		SCOPED(json_decrefp) json_t *alone = load(walk.value, &is_beyond);

		REQUIRE(json_equal(member, alone));
		REQUIRE(slice_equal(strict_json_text(walk.value, &fuzz_arena),
		                    slice_make(json_string_value(member), json_string_length(member))));
	}
	REQUIRE(count == json_array_size(peer) + json_object_size(peer));
}

static void count_value(struct slice value, void *count)
{
	REQUIRE(value.length);
	++*(size_t *)count;
}

/* A wildcard names each member of the outermost container. */
static void check_wildcard(struct slice text, const json_t *peer)
{
	size_t count = 0;
	enum json_search search = json_scan_each(text, SLICE("/*"), count_value, &count);

	REQUIRE(!peer || search == JSON_TOO_DEEP ||
	        count == json_array_size(peer) + json_object_size(peer));
}

static void check_readers(struct slice text)
{
	struct slice value, found;
	struct failure failure;
	bool is_beyond;
	enum json_search search = json_scan(text, SLICE("/a/0"), &found);

	if (!strict_json_read(text, &value, &failure))
		return;
	SCOPED(json_decrefp) json_t *peer = load(text, &is_beyond);
	REQUIRE(search != JSON_INVALID && (peer || is_beyond));
	check_wildcard(text, peer);
	if (json_is_object(peer) || json_is_array(peer))
		compare_members(value, peer);
	/* For a container, the scanner returns only the opening bracket. */
	if (search == JSON_FOUND && !slice_has(SLICE("{["), found.data[0]) &&
	    json_is_array(json_object_get(peer, "a"))) {
		SCOPED(json_decrefp) json_t *item = load(found, &is_beyond);
		REQUIRE(json_equal(item, json_array_get(json_object_get(peer, "a"), 0)));
	}
}

static void check_tools(struct slice text)
{
	bool is_beyond;
	SCOPED(json_decrefp) json_t *message = load(text, &is_beyond);
	const json_t *tools = json_object_get(json_object_get(message, "result"), "tools");

	for (size_t i = 0; i < json_array_size(tools); i++) {
		const char *name = json_string_value(json_object_get(json_array_get(tools, i), "name"));
		REQUIRE(!name || slice_starts_with(slice_of(name), SLICE("ok")));
	}
}

static void check_listing(struct slice answer, bool is_stream)
{
	const struct inspection *inspection =
		inspect_begin(INTENT_MCP, SLICE("GET /mcp HTTP/1.1\r\nHost: a.test\r\n\r\n"));
	struct buffer *whole = fuzz_buffer(), *pieced = fuzz_buffer();

	REQUIRE(fuzz_filter(mcp_listing_new(inspection, is_stream), answer, false, whole) ==
	        fuzz_filter(mcp_listing_new(inspection, is_stream), answer, true, pieced));
	REQUIRE(fuzz_same(whole, pieced));
	if (!is_stream && buffer_length(whole))
		check_tools(buffer_slice(whole));
}

/* Gives the data, and a letter for the end of each line. */
static struct buffer *read_events(struct slice stream, bool in_pieces)
{
	struct buffer *read = fuzz_buffer();
	struct sse_reader reader = {0};

	while (stream.length) {
		struct slice input = fuzz_copy(slice_head(stream, fuzz_arrival(stream.length, in_pieces)));

		stream = slice_skip(stream, input.length);
		while (input.length) {
			struct sse_piece piece = sse_reader_next(&reader, &input);
			REQUIRE(piece.bytes.length);
			if (piece.token == SSE_DATA)
				buffer_add(read, piece.bytes);
			else if (piece.token != SSE_OTHER)
				buffer_add_byte(read, (char)('a' + piece.token));
		}
	}
	return read;
}

void fuzz_one(struct slice input)
{
	if (inspect_request(INTENT_MCP, input) || inspect_request(INTENT_PROVIDER, input))
		return;
	check_readers(input);
	check_listing(input, false);
	check_listing(input, true);
	REQUIRE(fuzz_same(read_events(input, false), read_events(input, true)));
}
