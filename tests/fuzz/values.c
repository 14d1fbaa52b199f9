/*
 * Fuzzes the readers behind `require`, `models` and `arguments`, with the checks in inspect.h. If a
 * plain JSON body is allowed, a second reader must find the allowed value in it too.
 */
#include "base/json/pointer.h"
#include "policy/decide/decide.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/inspect.h"

static void check_allowed(const struct inspection *inspection, struct slice input)
{
	struct slice body = slice_skip(input, slice_find(input, SLICE("\r\n\r\n")) + 4), value;

	if (!slice_equal(inspection->target->path, SLICE("/json")) ||
	    !slice_starts_with(body, SLICE("{")))
		return;

	enum json_search search = json_scan(body, SLICE("/to"), &value);
	REQUIRE(search == JSON_FOUND || search == JSON_INVALID);
	if (search == JSON_FOUND && value.data[0] == '"')
		REQUIRE(slice_starts_with(
			json_unescaped(slice_make(value.data + 1, value.length - 2), &fuzz_arena),
			SLICE("ok")));
}

void fuzz_one(struct slice input)
{
	static const enum intent_kind kinds[] = {INTENT_REQUIRE, INTENT_MODELS, INTENT_MCP,
	                                         INTENT_GRAPHQL};

	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		const struct inspection *inspection = inspect_request(kinds[i], input);
		if (!inspection)
			continue;

		struct target target = *inspection->target;
		target.intent = &inspection->intent;

		/* Any other refusal without an act would mean that a place was not read. */
		struct verdict verdict = policy_decide(inspection->sandbox, &target);
		REQUIRE(verdict_allows(&verdict) || verdict.reason == REASON_AMBIGUOUS_PATH || verdict.act);
		if (verdict_allows(&verdict))
			check_allowed(inspection, input);
	}
}
