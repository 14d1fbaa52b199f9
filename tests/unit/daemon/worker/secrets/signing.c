#include "daemon/worker/secrets/signing.h"
#include "tests/unit/unit.h"

static const struct {
	size_t length, steps;
} bodies[] = {{0, 1}, {SIGV4_STEP, 1}, {SIGV4_STEP + 1, 2}, {(size_t)4 * SIGV4_STEP, 4}};

START_TEST(a_body_is_hashed_in_steps)
{
	static char bytes[4 * SIGV4_STEP];
	struct slice body = slice_make(bytes, bodies[_i].length);
	SCOPED(signing_release) struct signing signing = {.wanted = true};
	size_t steps = 1;

	for (size_t i = 0; i < body.length; i++)
		bytes[i] = (char)(i % 101);
	while (signing_hash_step(&signing, body))
		steps++;
	ck_assert_uint_eq(steps, bodies[_i].steps);
	ck_assert(!signing_hash_step(&signing, body));

	struct sigv4_hex whole = sigv4_hash(body);
	ck_assert(slice_equal(signing.payload, sigv4_hex_slice(&whole)));
}

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, a_body_is_hashed_in_steps, bodies);
}
