/* A draft's list of branches and its stored bases: what parses has the fields that git is given. */
#include "daemon/draft/bases.h"
#include "daemon/draft/draft_git.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(struct slice input)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct slice text = arena_copy(&arena, input);
	struct draft_refs refs;
	struct base base;

	if (base_parse(text.data, &base))
		REQUIRE(base.path[0] && base.since >= 0);
	if (!draft_refs_parse(text, &arena, &refs))
		return;
	for (size_t i = 0; i < refs.count; i++) {
		const struct draft_ref *ref = &refs.items[i];

		REQUIRE(strspn(ref->commit, "0123456789abcdefABCDEF") >= 40);
		REQUIRE(ref->name ? ref->name[0] && !strchr(ref->name, '\n') : ref->is_head);
	}
}
