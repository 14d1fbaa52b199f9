#include "certs/rotation.h"
#include "certs/authority.h"
#include "tests/unit/scratch.h"

static struct state *open_state(const char *path)
{
	struct error error;
	struct state *state = state_open(path, &error);

	ck_assert_msg(state, "%s", error.text);
	return state;
}

/* Each step opens the state folder again, as a new process would. */
static void take(enum rotation_step step, enum rotation_stage expected)
{
	SCOPED(state_release) struct state *state = open_state("state");
	struct error error;

	ck_assert_msg(rotation_take(state, step, &error), "%s", error.text);
	ck_assert_int_eq(rotation_stage_of(state->authority), expected);
}

static void assert_holds(const char *path, const char *expected)
{
	SCOPED(memory_release) char *held = scratch_read(path);

	ck_assert_str_eq(held, expected);
}

static void assert_refused(enum rotation_step step, const char *cause)
{
	SCOPED(state_release) struct state *state = open_state("state");
	SCOPED(memory_release) char *key = scratch_read("state/ca.key");
	SCOPED(memory_release) char *trust = scratch_read("state/ca.pem");
	struct error error;

	ck_assert(!rotation_take(state, step, &error));
	assert_contains(error.text, cause);
	assert_holds("state/ca.key", key);
	assert_holds("state/ca.pem", trust);
}

START_TEST(each_step_changes_one_thing_and_can_be_repeated)
{
	state_free(open_state("state"));
	SCOPED(memory_release) char *old = scratch_read("state/ca.pem");
	SCOPED(memory_release) char *old_key = scratch_read("state/ca.key");

	take(ROTATION_BEGIN, ROTATION_BEGUN);
	SCOPED(memory_release) char *both = scratch_read("state/ca.pem");
	SCOPED(memory_release) char *next_key = scratch_read("state/ca.next.key");
	ck_assert(slice_starts_with(slice_of(both), slice_of(old)));
	take(ROTATION_BEGIN, ROTATION_BEGUN);
	assert_holds("state/ca.key", old_key);

	take(ROTATION_SWITCH, ROTATION_SWITCHED);
	take(ROTATION_SWITCH, ROTATION_SWITCHED);
	take(ROTATION_BEGIN, ROTATION_SWITCHED);
	assert_holds("state/ca.pem", both);
	assert_holds("state/ca.key", next_key);
	ck_assert_int_eq(access("state/ca.next.key", F_OK), -1);

	take(ROTATION_FINISH, ROTATION_NONE);
	assert_holds("state/ca.pem", both + strlen(old));
}
END_TEST

START_TEST(cancelling_restores_what_was)
{
	state_free(open_state("state"));
	SCOPED(memory_release) char *old = scratch_read("state/ca.pem");

	take(ROTATION_BEGIN, ROTATION_BEGUN);
	take(ROTATION_CANCEL, ROTATION_NONE);
	assert_holds("state/ca.pem", old);
	ck_assert_int_eq(access("state/ca.next.key", F_OK), -1);
}
END_TEST

START_TEST(a_beginning_that_was_cut_short_is_made_again)
{
	state_free(open_state("other"));
	state_free(open_state("state"));
	ck_assert_int_eq(rename("other/ca.key", "state/ca.next.key"), 0);
	assert_refused(ROTATION_SWITCH, "no rotation is under way");
	take(ROTATION_BEGIN, ROTATION_BEGUN);
	take(ROTATION_SWITCH, ROTATION_SWITCHED);
}
END_TEST

START_TEST(steps_out_of_order_are_refused)
{
	assert_refused(ROTATION_FINISH, "no rotation is under way");
	take(ROTATION_BEGIN, ROTATION_BEGUN);
	assert_refused(ROTATION_FINISH, "still signs");
	take(ROTATION_SWITCH, ROTATION_SWITCHED);
	assert_refused(ROTATION_CANCEL, "can only be finished");
}
END_TEST

START_TEST(the_old_key_is_kept_unless_the_new_one_works)
{
	state_free(open_state("other"));
	take(ROTATION_BEGIN, ROTATION_BEGUN);
	ck_assert_int_eq(rename("other/ca.key", "state/ca.next.key"), 0);
	assert_refused(ROTATION_SWITCH, "does not belong to its key");
	ck_assert_int_eq(unlink("state/ca.next.key"), 0);
	assert_refused(ROTATION_SWITCH, "ca.next.key");
	ck_assert_int_eq(link("state/ca.key", "state/ca.next.key"), 0);
	assert_refused(ROTATION_SWITCH, "is the old CA's key");
	take(ROTATION_CANCEL, ROTATION_NONE);
}
END_TEST

START_TEST(a_linked_key_is_left_alone)
{
	state_free(open_state("state"));
	ck_assert_int_eq(rename("state/ca.key", "mounted.key"), 0);
	ck_assert_int_eq(symlink("../mounted.key", "state/ca.key"), 0);
	assert_refused(ROTATION_BEGIN, "ca.key is a link");
}
END_TEST

START_TEST(further_certificates_are_not_trusted)
{
	take(ROTATION_BEGIN, ROTATION_BEGUN);
	SCOPED(memory_release) char *both = scratch_read("state/ca.pem");
	SCOPED(memory_release) char *four = memory_format("%s%s", both, both);
	struct error error;

	scratch_write("state/ca.pem", slice_of(four));
	ck_assert_ptr_null(state_open("state", &error));
	assert_contains(error.text, "more than two");
}
END_TEST

void unit_suite(TCase *tests)
{
	scratch_use(tests);
	tcase_add_test(tests, each_step_changes_one_thing_and_can_be_repeated);
	tcase_add_test(tests, cancelling_restores_what_was);
	tcase_add_test(tests, a_beginning_that_was_cut_short_is_made_again);
	tcase_add_test(tests, steps_out_of_order_are_refused);
	tcase_add_test(tests, the_old_key_is_kept_unless_the_new_one_works);
	tcase_add_test(tests, a_linked_key_is_left_alone);
	tcase_add_test(tests, further_certificates_are_not_trusted);
}
