/*
 * Fuzzes GraphQL requests, with the checks in inspect.h, and bare documents. A document must mean
 * the same when its tokens are spaced differently, and nothing that it leaves unclosed may hide a
 * mutation that follows it.
 */
#include "daemon/inspect/graphql/graphql.h"
#include "daemon/inspect/graphql/graphql_syntax.h"
#include "policy/inspect/specs/graphql.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/inspect.h"

static bool read_acts(struct slice document, struct intent *intent)
{
	struct failure failure;

	*intent = (struct intent){.kind = INTENT_GRAPHQL};
	return graphql_read(fuzz_copy(document), intent, &fuzz_arena, &failure);
}

static void check_spacing(struct slice document, const struct intent *intent)
{
	struct graphql_lexer lexer = {.rest = document};
	struct buffer *spaced = fuzz_buffer();
	struct intent again;

	for (graphql_advance(&lexer); lexer.token != GRAPHQL_END; graphql_advance(&lexer)) {
		REQUIRE(lexer.token != GRAPHQL_INVALID);
		if (lexer.token == GRAPHQL_PAUSED)
			continue;
		buffer_add(spaced, lexer.text);
		buffer_add_text(spaced, chance_below(&fuzz_chance, 2) ? " " : ", # } \"\n");
	}
	REQUIRE(read_acts(buffer_slice(spaced), &again) && inspect_same_acts(intent, &again));
}

static void check_sequel(struct slice document)
{
	struct buffer *longer = fuzz_buffer();
	struct intent intent;
	bool is_found = false;

	buffer_add(longer, document);
	buffer_add_text(longer, "\nmutation { sequel }");
	REQUIRE(read_acts(buffer_slice(longer), &intent));
	for (size_t i = 0; i < intent.count; i++)
		is_found |= intent.acts[i].kind == &act_mutation &&
		            slice_equal(intent.acts[i].name, SLICE("sequel"));
	REQUIRE(is_found);
}

void fuzz_one(struct slice input)
{
	const struct inspection *inspection = inspect_request(INTENT_GRAPHQL, input);
	struct intent intent;

	REQUIRE(!inspection || inspection->intent.count > 0);
	if (!read_acts(input, &intent))
		return;
	REQUIRE(intent.count > 0);
	check_spacing(input, &intent);
	check_sequel(input);
}
