/* The git inspector, with the parsers of its framing and of a push. */
#include "daemon/inspect/git/git_push.h"
#include "daemon/inspect/git/pkt_line.h"
#include "tests/unit/policy/fixture.h"

#define ZLIB_CONST
#include <zlib.h>

#define NONE "0000000000000000000000000000000000000000"
#define SOME "1234567890abcdef1234567890abcdef12345678"
#define WIDE SOME "0123456789abcdef01234567"
#define MOVE(branch) NONE " " SOME " refs/heads/" branch
#define SIGNED "push-cert$report-status|certificate version 0.1\n|\n|"
#define SIGNATURE "-----BEGIN PGP SIGNATURE-----\n|\n|" SOME "\n|-----END PGP SIGNATURE-----\n|"
#define REPO "https://git.test/acme/app.git"
#define PUSH "POST " REPO "/git-receive-pack"
#define BATCH "POST " REPO "/info/lfs/objects/batch"

enum {
	ROOM = 2 * HELD_BODY_MAX
};

/* The current call. begin() sets it up, and the end of each test frees it. */
static struct {
	struct arena arena;
	struct buffer body, outcome;
	struct field fields[2];
	struct message request;
	struct target target;
	struct inspection inspection;
} call;

static void end(void)
{
	inspection_release(&call.inspection);
	arena_release(&call.arena);
	buffer_release(&call.body);
	buffer_release(&call.outcome);
	memset(&call, 0, sizeof call);
}

static void begin(const char *route, const char *coding)
{
	end();
	call.body = buffer_growing(ROOM);
	call.outcome = buffer_growing(ROOM);
	call.target = fixture_target(route);
	call.fields[0] = (struct field){SLICE("Content-Type"), SLICE("application/vnd.git-lfs+json")};
	call.fields[1] = (struct field){SLICE("Content-Encoding"), slice_of(coding)};
	call.request = (struct message){.fields = {call.fields, 2}, .body = BODY_STREAMED};
	call.inspection = (struct inspection){
		.kind = INTENT_GIT, .request = &call.request, .target = &call.target, .arena = &call.arena};
}

/* Each "|" ends a line, and an empty line is a flush. "$" is a NUL. The rest is left unframed. */
static void add_lines(const char *text)
{
	struct slice rest = slice_of(text), line;

	while (slice_has(rest, '|')) {
		slice_cut(&rest, '|', &line);
		buffer_format(&call.body, "%04zx", line.length ? line.length + 4 : 0);
		for (size_t i = 0; i < line.length; i++)
			buffer_add_byte(&call.body, (char)(line.data[i] == '$' ? '\0' : line.data[i]));
	}
	buffer_add(&call.body, rest);
}

static void zip_body(void)
{
	struct buffer zipped = buffer_growing(ROOM);
	struct slice plain = buffer_slice(&call.body);
	z_stream stream = {.next_in = (const Bytef *)plain.data, .avail_in = (uInt)plain.length};

	ck_assert_int_eq(deflateInit2(&stream, 1, Z_DEFLATED, MAX_WBITS + 16, 8, 0), Z_OK);
	stream.avail_out = (uInt)deflateBound(&stream, plain.length);
	stream.next_out = (Bytef *)buffer_reserve(&zipped, stream.avail_out);
	ck_assert_int_eq(deflate(&stream, Z_FINISH), Z_STREAM_END);
	buffer_commit(&zipped, stream.total_out);
	deflateEnd(&stream);
	buffer_release(&call.body);
	call.body = zipped;
}

/* Gives the body `step` bytes at a time. `expected` is the acts, or "!" and a part of the cause. */
static void expect(size_t step, const char *expected)
{
	struct slice body = buffer_slice(&call.body);
	enum progress progress = PARSE_INCOMPLETE;
	struct failure failure;

	for (size_t length = 0; progress == PARSE_INCOMPLETE; length += step)
		progress = inspection_read(&call.inspection, slice_head(body, length), length > body.length,
		                           &failure);
	if (progress == PARSE_INVALID) {
		ck_assert_msg(expected[0] == '!' && strstr(failure.cause, expected + 1),
		              "wanted \"%s\", but %s", expected, failure.cause);
		return;
	}
	for (size_t i = 0; i < call.inspection.intent.count; i++) {
		buffer_add_text(&call.outcome, i ? ", " : "");
		act_format(&call.outcome, &call.inspection.intent.acts[i]);
	}
	assert_slice(buffer_slice(&call.outcome), expected);
}

static const struct {
	const char *lines, *outcome;
} pushes[] = {
	{MOVE("a") "$report-status||PACK", "push refs/heads/a"},
	{MOVE("a") "\n|" SOME " " NONE " refs/tags/v\n||PACK", "push refs/heads/a, delete refs/tags/v"},
	{SOME " " NONE " refs/heads/a||", "delete refs/heads/a"},
	{WIDE " " WIDE " refs/heads/a||PACK", "push refs/heads/a"},
	{"shallow " SOME "\n|" MOVE("a") "||PACK", "push refs/heads/a"},
	{MOVE("a") "||ci.skip|topic=private\n||PACK",
     "push refs/heads/a, push option ci.skip, push option topic"},
	{MOVE("a") "$push-options|||PACK", "push refs/heads/a"},
	{MOVE("a") "||PACK0000" MOVE("b"), "push refs/heads/a"},
	{SIGNED MOVE("a") "\n|" SIGNATURE "push-cert-end\n||PACK", "push refs/heads/a"},
	{"|", "start of a push"},

	{"", "!cut short"},
	{MOVE("a") "|", "!cut short"},
	{MOVE("a") "||ci.skip|", "!cut short"},
	{"|" MOVE("a") "||", "!has more after them"},
	{"shallow " SOME "||PACK", "!has more after them"},
	{"shallow main||", "!names no commit"},
	{MOVE("a") "|0001", "!framing"},
	{MOVE("a") "|0004", "!framing"},
	{"+04a", "!framing"},
	{"fff1", "!framing"},
	{"command=push||", "!no command"},
	{SOME " " WIDE " refs/heads/a||", "!no command"},
	{MOVE("a") "|push-cert||", "!no command"},
	{NONE " " SOME " HEAD||", "!not valid"},
	{MOVE("agent/../main") "||", "!not valid"},
	{MOVE("a") "\n" MOVE("b") "||", "!line feed"},
	{MOVE("a") "|" MOVE("b") "$x||", "!NUL"},
	{SIGNED MOVE("a") "\n||", "!has no end"},
	{SIGNED MOVE("a") "|b\n|", "!whole lines"},
	{SIGNED MOVE("a") "\n|" SIGNATURE MOVE("b") "\n|", "!out of order"},
	{SIGNED MOVE("a") "\n|" SIGNATURE "push-cert-end\n|" MOVE("b") "\n||", "!whole lines"},
	{SIGNED SIGNATURE "push-cert-end\n||PACK", "!names no ref"},
	{"push-cert|" MOVE("a") "\n|", "!out of order"},
};

START_TEST(a_push_reads_the_same_however_it_arrives)
{
	static const size_t steps[] = {1, 7, ROOM};

	for (size_t i = 0; i < 2 * COUNT_OF(steps); i++) {
		begin(PUSH, i % 2 ? "gzip" : "identity");
		add_lines(pushes[_i].lines);
		if (i % 2)
			zip_body();
		expect(steps[i / 2], pushes[_i].outcome);
	}
}
END_TEST

START_TEST(other_codings_are_refused)
{
	begin(PUSH, "compress");
	expect(1, "!at most one coding");
	begin(PUSH, "gzip");
	add_lines(MOVE("a") "||PACK");
	expect(1, "!valid gzip");
}
END_TEST

START_TEST(a_head_has_limits)
{
	begin(PUSH, "identity");
	for (size_t i = 0; i <= INTENT_ACTS_MAX; i++)
		add_lines(MOVE("a") "|");
	expect(ROOM, "!over 65,536 things");

	begin(PUSH, "gzip");
	add_lines("push-cert|");
	while (buffer_length(&call.body) <= HELD_BODY_MAX) {
		buffer_add_text(&call.body, "1000");
		memset(buffer_reserve(&call.body, 4091), 'x', 4091);
		buffer_commit(&call.body, 4091);
		buffer_add_byte(&call.body, '\n');
	}
	zip_body();
	expect(ROOM, "!at most 16 MiB");
}
END_TEST

static const struct {
	const char *route, *body, *outcome;
} requests[] = {
	{"GET " REPO "/info/refs", "", "fetch"},
	{"POST " REPO "/git-upload-pack", "0014command=ls-refs\n0001", "fetch"},
	{"GET " REPO "/objects/info/packs", "", "fetch"},
	{"PUT " REPO "/objects/info/packs", "", "!no part of git's protocols"},
	{"PUT " REPO "/info/lfs/objects/1f", "", "LFS upload"},
	{BATCH, "{\"operation\":\"download\"}", "LFS download"},
	{BATCH, "{\"operation\":\"\\u0075pload\",\"ref\":{\"name\":\"refs/heads/a\"}}",
     "LFS upload refs/heads/a"},
	{BATCH, "{\"operation\":\"upload\",\"ref\":{\"name\":\"HEAD\"}}", "LFS upload"},
	{BATCH, "{\"operation\":\"upload\",\"ref\":null}", "LFS upload"},
	{BATCH, "{\"operation\":\"Upload\"}", "!a download or an upload"},
	{BATCH, "[]", "!a download or an upload"},
	{BATCH, "{\"operation\":\"download\",\"operation\":\"upload\"}", "!key"},
	{BATCH, "{\"operation\":\"download\",\"Operation\":\"upload\"}", "!key"},
	{BATCH, "{\"operation\":\"upload\",\"ref\":{\"name\":\"\",\"NAME\":\"\"}}", "!key"},
	{"POST " REPO "/info/lfs/locks/1/unlock", "{\"force\":false}", "LFS lock"},
	{"POST " REPO "/info/lfs/locks/1/unlock", "{\"force\":1}", "!by force"},
};

START_TEST(each_route_has_its_act)
{
	begin(requests[_i].route, "identity");
	buffer_add_text(&call.body, requests[_i].body);
	expect(1, requests[_i].outcome);
	if (call.inspection.intent.count)
		assert_slice(call.inspection.intent.place, "git.test/acme/app");
}
END_TEST

START_TEST(ref_names_are_those_that_git_takes)
{
	static const char *const invalid[] = {
		"main",     "refs/",   "refs//a",     "refs/.a",       "refs/a.",  "refs/a..b", "refs/a b",
		"refs/a\t", "refs/a~", "refs/a.lock", "refs/a.lock/b", "refs/a@{", "refs/a\\b", "refs/a*"};

	for (size_t i = 0; i < COUNT_OF(invalid); i++)
		ck_assert_msg(!git_ref_is_valid(slice_of(invalid[i])), "%s", invalid[i]);
	ck_assert(git_ref_is_valid(SLICE("refs/heads/v1.2/caf\u00e9@home")));
}
END_TEST

START_TEST(a_band_is_sent_in_lines_that_any_client_takes)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(ROOM);
	SCOPED(buffer_release) struct buffer lines = buffer_growing(ROOM);
	struct pkt_line line;

	fixture_repeat(&text, "0123456789", 250);
	pkt_line_add_band(&lines, 2, buffer_slice(&text));

	struct slice rest = buffer_slice(&lines), wanted = buffer_slice(&text);
	while (rest.length) {
		ck_assert_int_eq(pkt_line_take(&rest, &line), PARSE_DONE);
		ck_assert_uint_le(4 + line.text.length, 1000);
		ck_assert(slice_take_prefix(&line.text, SLICE("\2")));
		ck_assert(slice_take_prefix(&wanted, line.text));
	}
	ck_assert_uint_eq(wanted.length, 0);
}
END_TEST

#define REPORT                                                                                     \
	"000eunpack ok\n0049ng refs/heads/b keymoat: git_ref: pushing to this ref is not "             \
	"allowed\n0000"

static const struct {
	const char *lines, *answer;
	unsigned status;
} answers[] = {
	{MOVE("b") "$report-status||", REPORT, 200},
	{MOVE("b") "$report-status-v2 side-band-64k||", "0012\2keymoat: No.\n0060\1" REPORT "0000",
     200},
	{MOVE("b") "||", "usual", 403}, /* without a report, git would take 200 for success */
};

START_TEST(a_refusal_takes_the_form_that_the_client_asked_for)
{
	SCOPED(policy_release) struct policy *policy = fixture_sandbox("git: [git.test/acme/app]");
	struct inspection_refusal inspection_refusal = {
		REASON_GIT_REF, "42", {.body = SLICE("usual"), .sentence = SLICE("No.")}};

	begin(PUSH, "identity");
	call.inspection.sandbox = &policy->sandboxes[0];
	add_lines(answers[_i].lines);
	expect(ROOM, "push refs/heads/b");
	git_inspector.reword(&call.inspection, &inspection_refusal);
	assert_slice(inspection_refusal.answer.body, answers[_i].answer);
	ck_assert(git_inspector.needs_success(&call.inspection, REASON_GIT_REF) ==
	          (answers[_i].status == 200));
}
END_TEST

void unit_suite(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, end);
	unit_add_rows(tests, a_push_reads_the_same_however_it_arrives, pushes);
	tcase_add_test(tests, other_codings_are_refused);
	tcase_add_test(tests, a_head_has_limits);
	unit_add_rows(tests, each_route_has_its_act, requests);
	tcase_add_test(tests, ref_names_are_those_that_git_takes);
	tcase_add_test(tests, a_band_is_sent_in_lines_that_any_client_takes);
	unit_add_rows(tests, a_refusal_takes_the_form_that_the_client_asked_for, answers);
}
