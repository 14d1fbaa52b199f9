/*
 * Fuzzes the lines that a tool writes. Splitting must lose no byte, however the input arrives. Each
 * line must become one comment or one event of the session's stream, without the placeholder.
 */
#include "daemon/tools/lines.h"
#include "daemon/tools/protocol.h"
#include "tests/fuzz/fuzz.h"

#define PLACEHOLDER "keymoat_0123456789abcdef"

static void check_line(struct slice line)
{
	static struct scanner *scanner;
	SCOPED(buffer_release) struct buffer out = buffer_growing(SIZE_MAX / 2);
	struct slice first;

	if (!scanner)
		scanner = scanner_new(&SLICE(PLACEHOLDER), 1);
	lines_add_from_tool(&out, scanner, line, true);

	struct slice rest = buffer_slice(&out);
	REQUIRE(slice_cut(&rest, '\n', &first) && !slice_has(first, '\r'));
	REQUIRE(slice_find(first, SLICE(PLACEHOLDER)) == first.length);
	if (slice_starts_with(first, SLICE(TOOL_LINE_MESSAGE)))
		REQUIRE(slice_equal(rest, SLICE("\n")));
	else
		REQUIRE(slice_starts_with(first, SLICE(TOOL_LINE_LOG)) && rest.length == 0);
}

void fuzz_one(struct slice input)
{
	SCOPED(buffer_release) struct buffer in = buffer_growing(SIZE_MAX / 2);
	struct slice expected = input, line, wanted;
	size_t searched = 0, step = 1 + input.length % 13;

	while (input.length) {
		buffer_add(&in, slice_head(input, step));
		input = slice_skip(input, step);
		while (lines_take(&in, &searched, input.length == 0, &line)) {
			slice_cut(&expected, '\n', &wanted);
			REQUIRE(slice_equal(line, wanted));
			check_line(line);
		}
	}
	REQUIRE(expected.length == 0);
}
