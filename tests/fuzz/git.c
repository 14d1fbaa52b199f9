/*
 * Fuzzes git and LFS requests, with the checks in inspect.h. In addition, a simple independent
 * parse of a push must find no ref that the inspector missed.
 */
#include "policy/inspect/specs/git.h"
#include "daemon/inspect/git/git_push.h"
#include "daemon/inspect/git/pkt_line.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/inspect.h"

static bool has_ref(const struct intent *intent, struct slice ref)
{
	for (size_t i = 0; i < intent->count; i++)
		if (intent->acts[i].kind != &act_push_option && slice_equal(intent->acts[i].name, ref))
			return true;
	return false;
}

/* Commands are "OLD NEW REF", up to the first flush. A certificate has lines of other kinds. */
static void check_commands(const struct intent *intent, struct slice body)
{
	struct pkt_line line;

	while (pkt_line_take(&body, &line) == PARSE_DONE && !line.is_flush) {
		struct slice command, old, new;
		slice_cut(&line.text, '\0', &command);
		if (slice_starts_with(command, SLICE("push-cert")))
			return;
		command.length -= slice_ends_with(command, SLICE("\n"));
		if (slice_cut(&command, ' ', &old) && slice_cut(&command, ' ', &new))
			REQUIRE(has_ref(intent, command));
	}
}

void fuzz_one(struct slice input)
{
	const struct inspection *inspection = inspect_request(INTENT_GIT, input);

	if (!inspection)
		return;
	const struct intent *intent = &inspection->intent;
	REQUIRE(intent->count > 0);
	for (size_t i = 0; i < intent->count; i++)
		if (intent->acts[i].kind == &act_push || intent->acts[i].kind == &act_delete)
			REQUIRE(git_ref_is_valid(intent->acts[i].name));
	if (inspection->drains && !fields_find(&inspection->request->fields, SLICE("content-encoding")))
		check_commands(intent, slice_skip(input, slice_find(input, SLICE("\r\n\r\n")) + 4));
}
