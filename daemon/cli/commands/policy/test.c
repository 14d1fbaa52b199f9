/* `keymoat test`: judges a list of calls, and compares each verdict with the expected one. */
#include "daemon/cli/commands/policy/test_cases.h"
#include "daemon/cli/config.h"

#include <stdio.h>

static bool is_expected(const struct test_case *test, const struct verdict *verdict)
{
	return strcmp(explain_verdict_name(verdict), test->expect) == 0 &&
	       (!test->reason || strcmp(reason_info(verdict->reason)->name, test->reason) == 0);
}

static void print_failure(const char *path, const struct test_case *test,
                          const struct verdict *verdict, const char *cause)
{
	SCOPED(buffer_release) struct buffer line = buffer_growing(SIZE_MAX / 2);
	const char *name = explain_verdict_name(verdict);

	buffer_format(&line, "%s:%u: %s: %s: expected %s", path, test->line, test->sandbox->name,
	              test->name, test->expect);
	if (test->reason)
		buffer_format(&line, " (%s)", test->reason);
	buffer_format(&line, ", got %s", name);
	if (strcmp(name, "deny") == 0)
		buffer_format(&line, " (%s)", reason_info(verdict->reason)->name);
	if (verdict->act) {
		buffer_add_text(&line, " for ");
		act_format(&line, verdict->act);
	}
	if (verdict->rule)
		buffer_format(&line, " by \"%s\" at %s", verdict->rule->text, verdict->rule->source);
	if (verdict->allowed)
		buffer_format(&line, "; allowed: %s", verdict->allowed);
	if (cause)
		buffer_format(&line, ": %s", cause);
	command_print_escaped(buffer_text(&line));
	putchar('\n');
}

static bool passes(const char *path, struct test_case *test)
{
	SCOPED(arena_release) struct arena arena = {0};
	const char *cause;
	struct verdict verdict = explain_judge(test->sandbox, &test->call, &arena, &cause);

	if (!is_expected(test, &verdict)) {
		print_failure(path, test, &verdict, cause);
		return false;
	}
	if (test->call.not_judged) {
		command_print_escaped(arena_format(&arena, "%s:%u: %s: %s: passed; not judged: %s", path,
		                                   test->line, test->sandbox->name, test->name,
		                                   test->call.not_judged));
		putchar('\n');
	}
	return true;
}

static int run(const struct invocation *invocation)
{
	const char *path = invocation->arguments[0];
	struct error error;
	SCOPED(policy_release) struct policy *policy = config_load(invocation, &error);
	SCOPED(arena_release) struct arena arena = {0};
	struct test_cases cases;
	size_t failed = 0;

	if (!policy || !test_cases_read(path, policy, &arena, &cases, &error))
		return command_fail(STATUS_USAGE, &error);
	for (size_t i = 0; i < cases.count; i++)
		failed += !passes(path, &cases.items[i]);
	printf("%zu passed, %zu failed\n", cases.count - failed, failed);
	return failed ? STATUS_FAILED : STATUS_DONE;
}

const struct command test_command = {
	.name = "test",
	.arguments = "FILE",
	.least_arguments = 1,
	.most_arguments = 1,
	.summary = "check that listed calls get the verdicts that you expect",
	.description = "Judges each case in FILE as `explain` would, and prints those that differ. A\n"
				   "case is like {sandbox: coder, call: POST example.com/x, expect: deny}, and\n"
				   "may have a body and headers. Nothing is sent. Exits with 1 if one differs.",
	.example = "keymoat test -c keymoat.yaml cases.yaml",
	.run = run,
};
