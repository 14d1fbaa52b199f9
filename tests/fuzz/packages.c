/*
 * Fuzzes package metadata in its three forms, and the routes of registries. The first byte chooses
 * the form. How the bytes arrive changes nothing. Filtered JSON is still JSON, filtering it again
 * changes nothing, and no route to a file has a name or a version that needs an escape.
 */
#include "base/os/clock.h"
#include "daemon/inspect/packages/metadata.h"
#include "daemon/inspect/packages/selection.h"
#include "tests/fuzz/fuzz.h"

static const struct sandbox *the_sandbox(void)
{
	static struct policy *policy;
	struct error error;

	if (!policy)
		policy = fuzz_load(SLICE("sandboxes: {a: {use: [npm@a.example/n, pypi@a.example/p],\n"
		                         "  packages: {min_age: 3d, deny: ['npm:a@2*', 'pypi:a@2']}}}"),
		                   &error);
	REQUIRE(policy);
	return &policy->sandboxes[0];
}

static void check_route(struct slice path)
{
	struct target target = {.method = SLICE("GET"), .path = path};
	struct slice rest;

	REQUIRE(origin_parse(SLICE("https://a.example"), &target.origin, &rest));

	struct package_route route = package_route_of(the_sandbox(), &target, &fuzz_arena);
	if (route.kind != PACKAGE_ROUTE_FILE)
		return;
	REQUIRE(package_is_word(route.package.version));
	REQUIRE(route.package.name.length && route.package.name.length <= PACKAGE_NAME_MAX);
	REQUIRE(!slice_has(route.index_path, '?') && !slice_has(route.index_path, '"'));
}

static bool run(enum metadata_format format, struct metadata_visitor visitor, struct slice input,
                bool in_pieces, struct buffer *out)
{
	return fuzz_filter(metadata_filter_new(format, CODING_NONE, visitor), input, in_pieces, out) ==
	       REASON_NONE;
}

void fuzz_one(struct slice input)
{
	struct buffer *whole = fuzz_buffer(), *pieces = fuzz_buffer(), *again = fuzz_buffer();
	struct package pattern;

	if (input.length == 0)
		return;
	if (input.data[0] == '/')
		check_route(input);
	if (package_parse(input, &pattern))
		REQUIRE(pattern.name.length);

	enum metadata_format format = (unsigned char)input.data[0] % 3;
	struct selection selection = {
		the_sandbox(),
		{format == METADATA_NPM ? ECOSYSTEM_NPM : ECOSYSTEM_PYPI, .name = SLICE("a")},
		releases_new(SLICE("a"), 0),
		.now = DAY * 365 * 50};
	input = slice_skip(input, 1);

	bool is_valid = run(format, selection_learner(&selection), input, true, whole);
	REQUIRE(buffer_length(whole) == 0);
	while (selection_survey(&selection))
		continue;

	struct metadata_visitor filter = selection_filter(&selection);
	bool passes = run(format, filter, input, false, whole);
	REQUIRE(is_valid || !passes);
	REQUIRE(run(format, filter, input, true, pieces) == passes);
	if (passes) {
		REQUIRE(fuzz_same(whole, pieces));
		REQUIRE(run(format, filter, buffer_slice(whole), false, again));
		REQUIRE(fuzz_same(whole, again));
	}
	releases_drop(selection.releases);
}
