#include "daemon/ipc/approval_request.h"
#include "tests/unit/unit.h"

static struct approval_request held_call(void)
{
	struct approval_request approval_request = {
		.serial = 7,
		.sandbox = SLICE("coder"),
		.target = {.origin = {.scheme = SCHEME_HTTP, .port = 8080},
	               .method = SLICE("POST"),
	               .path = SLICE("/a")},
	};

	ck_assert(host_parse(SLICE("[2001:db8::1]"), &approval_request.target.origin.host));
	return approval_request;
}

static bool decodes(struct slice bytes, struct approval_request *approval_request)
{
	struct reader body = reader_of(bytes);

	return approval_request_decode(&body, approval_request);
}

static bool is_taken(struct approval_request approval_request)
{
	SCOPED(buffer_release) struct buffer bytes = buffer_growing(APPROVAL_REQUEST_MAX);

	approval_request_encode(&bytes, &approval_request);
	return decodes(buffer_slice(&bytes), &approval_request);
}

START_TEST(arrives_whole_or_not_at_all)
{
	SCOPED(buffer_release) struct buffer bytes = buffer_growing(APPROVAL_REQUEST_MAX);
	struct approval_request sent = held_call(), read;

	approval_request_encode(&bytes, &sent);
	ck_assert(decodes(buffer_slice(&bytes), &read));
	ck_assert(read.serial == 7 && slice_equal(read.sandbox, sent.sandbox));
	ck_assert(read.target.origin.scheme == SCHEME_HTTP && read.target.origin.port == 8080);
	ck_assert(host_equal(&read.target.origin.host, &sent.target.origin.host));
	ck_assert(slice_equal(read.target.path, sent.target.path));
	for (size_t length = 0; length < buffer_length(&bytes); length++)
		ck_assert(!decodes(slice_head(buffer_slice(&bytes), length), &read));
	buffer_add_byte(&bytes, 0);
	ck_assert(!decodes(buffer_slice(&bytes), &read));
}

START_TEST(holds_each_field_to_its_cap_and_alphabet)
{
	static char letters[APPROVAL_REQUEST_OPERATION_MAX + 1];
	struct approval_request approval_request = held_call();
	const struct {
		struct slice *field;
		size_t cap;
	} fields[] = {
		{&approval_request.sandbox, POLICY_SANDBOX_NAME_MAX},
		{&approval_request.target.method, APPROVAL_REQUEST_METHOD_MAX},
		{&approval_request.target.override, APPROVAL_REQUEST_METHOD_MAX},
		{&approval_request.target.path, APPROVAL_REQUEST_PATH_MAX},
		{&approval_request.operation, APPROVAL_REQUEST_OPERATION_MAX},
		{&approval_request.rule, APPROVAL_REQUEST_RULE_MAX},
		{&approval_request.reason, APPROVAL_REQUEST_REASON_MAX},
	};

	memset(letters, 'A', sizeof letters);
	for (size_t i = 0; i < COUNT_OF(fields); i++) {
		*fields[i].field = slice_make(letters, fields[i].cap + 1);
		ck_assert(!is_taken(approval_request));
		*fields[i].field = SLICE("A\0A");
		ck_assert(!is_taken(approval_request));
		*fields[i].field = slice_make(letters, fields[i].cap);
		ck_assert(is_taken(approval_request));
	}
	ck_assert(is_taken(
		(struct approval_request){.kind = APPROVAL_REQUEST_REQUEST, .rule = SLICE("x.test")}));
	ck_assert(!is_taken(
		(struct approval_request){.kind = APPROVAL_REQUEST_REQUEST, .rule = SLICE("x.test/\n")}));
	ck_assert(!is_taken((struct approval_request){.kind = APPROVAL_REQUEST_CALL}));
	approval_request.kind = APPROVAL_REQUEST_KIND_COUNT;
	ck_assert(!is_taken(approval_request));
}

void unit_suite(TCase *tests)
{
	tcase_add_test(tests, arrives_whole_or_not_at_all);
	tcase_add_test(tests, holds_each_field_to_its_cap_and_alphabet);
}
