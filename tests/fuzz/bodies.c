/*
 * Fuzzes the check for foreign credentials. The input is a Content-Type and then a body. The result
 * must not depend on how the body is split, and no byte may change. The check must refuse every
 * body in which the search of a held body finds a foreign credential. That search must give the
 * same result with an index as without.
 */
#include "broker/body/guard.h"
#include "broker/swap/foreign.h"
#include "tests/fuzz/fuzz.h"

static const struct place places[] = {{PLACE_FORM, SLICE_INIT("key")},
                                      {PLACE_JSON, SLICE_INIT("/a/key")}};
static const struct secret_spec spec = {.places = {places, COUNT_OF(places)}};
static const struct secret_set local = {&(const struct held_secret){&spec, SLICE_INIT("PH"), NULL},
                                        1};

/* The search of a held body also refuses a placeholder that is repeated, and some empty values. */
static bool is_found_when_held(struct slice type, struct slice body)
{
	bool is_form = slice_equal(type, SLICE("application/x-www-form-urlencoded"));
	struct parts parts = {.body = body, .body_kind = is_form ? PLACE_FORM : PLACE_JSON};

	return (is_form || slice_equal(type, SLICE("application/json"))) && !slice_has(body, 'P') &&
	       !slice_has(body, '%') && !slice_has(body, ';') && !slice_has(body, '\\') &&
	       foreign_check(&local, &parts) == REASON_FOREIGN_CREDENTIAL;
}

static void compare_with_index(enum place_kind kind, struct slice body)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct body_index *index = body_index_new(kind, body, &arena);
	struct parts parts = {.body = body, .body_kind = kind};
	enum reason reason = foreign_check(&local, &parts);

	body_index_look_for(index, spec.places);
	for (bool has_more = true; has_more;)
		if (body_index_step(index, &has_more) != REASON_NONE)
			return;
	parts.index = index;
	REQUIRE(foreign_check(&local, &parts) == reason);
}

void fuzz_one(struct slice input)
{
	struct field type = {SLICE("Content-Type"), fuzz_part(&input)};
	struct body_head head = {SLICE("POST"), {&type, 1}, 0};
	struct buffer *whole = fuzz_buffer(), *pieced = fuzz_buffer();
	const char *cause;
	struct filter *guard = body_guard_new(&local, &head, &cause);

	compare_with_index(PLACE_FORM, input);
	compare_with_index(PLACE_JSON, input);
	if (!guard)
		return;
	enum reason reason = fuzz_filter(guard, input, false, whole);
	head.length = input.length;
	enum reason again = fuzz_filter(body_guard_new(&local, &head, &cause), input, true, pieced);

	/* If several formats are read, the split decides which reader refuses first. */
	REQUIRE((reason == REASON_NONE) == (again == REASON_NONE));
	REQUIRE(slice_starts_with(input, buffer_slice(pieced)));
	REQUIRE((buffer_length(pieced) == input.length) == (again == REASON_NONE));
	REQUIRE(reason != REASON_NONE || !is_found_when_held(type.value, input));
}
