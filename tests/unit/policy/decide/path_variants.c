/* A path with doubled slashes or "." segments passes only if all its variants are judged alike. */
#include "policy/net/path.h"
#include "tests/unit/policy/fixture.h"

/* `variants` lists each distinct variant, in the order in which they are produced. */
static const struct {
	const char *path, *variants;
} paths[] = {
	{"/a/b", "/a/b"},
	{"/a/../b//c", "/a/../b//c"},
	{"/a//%2e/b", "/a//%2e/b"},
	{"/a//b", "/a//b /a/b"},
	{"/a/.", "/a/. /a/"},
	{"/a/.//b/", "/a/.//b/ /a//b/ /a/./b/ /a/b/"},
	{"//h/a", "//h/a /a /h/a"},
	{"///h", "///h / /h"},
	{"/.//h/a", "/.//h/a //h/a /a /./h/a /h/a"},
};

START_TEST(each_variant_is_listed)
{
	SCOPED(path_variants_release)
	struct path_variants variants = {.path = slice_of(paths[_i].path)};
	SCOPED(buffer_release) struct buffer seen = buffer_growing(1024);

	for (struct slice variant; path_next_variant(&variants, &variant);) {
		SCOPED(memory_release) char *word = memory_format(" %.*s ", SLICE_ARGS(variant));
		if (slice_find(buffer_slice(&seen), slice_of(word)) == buffer_length(&seen))
			buffer_add_text(&seen, buffer_length(&seen) ? word + 1 : word);
	}
	ck_assert_msg(slice_equal(slice_trim(buffer_slice(&seen)), slice_of(paths[_i].variants)),
	              "%.*s", SLICE_ARGS(buffer_slice(&seen)));
}
END_TEST

#define POOL "allow: [GET h/pool/**]"

static const struct {
	const char *keys, *path;
	enum reason reason;
} calls[] = {
	{POOL, "/pool//a.rpm", REASON_NONE},
	{POOL, "/pool/./a.deb", REASON_NONE},
	{POOL, "/pool/.//./a/.", REASON_NONE},
	{POOL, "/pool/a/../b", REASON_AMBIGUOUS_PATH},
	{POOL, "/pool//a/../b", REASON_AMBIGUOUS_PATH},
	{POOL, "/pool/%2e/a", REASON_AMBIGUOUS_PATH},
	{POOL, "/pool/.;x/a", REASON_AMBIGUOUS_PATH},
	{POOL, "//pool/a", REASON_AMBIGUOUS_PATH},
	{POOL, "/./pool/a", REASON_AMBIGUOUS_PATH},
	{POOL, "/other//a", REASON_AMBIGUOUS_PATH},
	{"allow: [GET h/**]", "//pool/a", REASON_NONE},
	{"allow: ['GET h/pool/*/a']", "/pool/./a", REASON_AMBIGUOUS_PATH},
	{POOL ", deny: [h/pool/a]", "/pool/./a", REASON_AMBIGUOUS_PATH},
	{POOL ", deny: [h/pool/a]", "/pool//A", REASON_AMBIGUOUS_PATH},
	{POOL ", deny: [h/pool/a]", "/pool/./b", REASON_NONE},
	{POOL ", ask: [h/pool/a]", "/pool/./a", REASON_AMBIGUOUS_PATH},
	{POOL ", ask: [h/pool/**]", "/pool/./a", REASON_NOT_APPROVED},
	{"allow: [h], deny: [h/admin/**]", "//x/admin/a", REASON_AMBIGUOUS_PATH},
	{"allow: [h/pool/a], mode: learn", "/pool//a", REASON_AMBIGUOUS_PATH},
	{POOL ", secrets: [WIDE]", "/pool//a", REASON_NONE},
	{POOL ", secrets: [NARROW]", "/pool//a", REASON_AMBIGUOUS_PATH},
	{POOL ", secrets: [NARROW]", "/pool//b", REASON_NONE},
	{POOL ", mcp: [h/pool/a]", "/pool/./a", REASON_AMBIGUOUS_PATH},
	{POOL ", mcp: [h/pool/a]", "/pool/./b", REASON_NONE},
	{POOL ", git: [h/pool/a]", "/pool/./a.git/info/refs", REASON_AMBIGUOUS_PATH},
	{POOL ", git: [h/pool/a]", "/pool/a.git//info/refs", REASON_AMBIGUOUS_PATH},
};

START_TEST(a_path_passes_if_its_variants_agree)
{
	SCOPED(memory_release)
	char *text = memory_format("secrets: {WIDE: {to: [h/pool/**]}, NARROW: {to: [h/pool/a]}}\n"
	                           "sandboxes: {a: {%s}}",
	                           calls[_i].keys);
	SCOPED(memory_release) char *call = memory_format("GET https://h%s", calls[_i].path);
	SCOPED(policy_release) struct policy *policy = fixture_load(slice_of(text));
	struct target target = fixture_target(call);

	ck_assert_int_eq(fixture_reason(&policy->sandboxes[0], call), calls[_i].reason);
	if (calls[_i].reason == REASON_NONE && strstr(calls[_i].keys, "WIDE"))
		ck_assert_int_eq(policy_secret_scope(&policy->secrets[0], &target), SCOPE_WITHIN);
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, each_variant_is_listed, paths);
	unit_add_rows(tests, a_path_passes_if_its_variants_agree, calls);
}
