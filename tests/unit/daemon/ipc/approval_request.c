#include "daemon/ipc/approval_request.h"
#include "tests/unit/unit.h"

static struct inquiry held_call(void)
{
	struct inquiry inquiry = {
		.serial = 7,
		.sandbox = SLICE("coder"),
		.target = {.origin = {.scheme = SCHEME_HTTP, .port = 8080},
	               .method = SLICE("POST"),
	               .path = SLICE("/a")},
	};

	ck_assert(host_parse(SLICE("[2001:db8::1]"), &inquiry.target.origin.host));
	return inquiry;
}

static bool decodes(struct slice bytes, struct inquiry *inquiry)
{
	struct reader body = reader_of(bytes);

	return inquiry_decode(&body, inquiry);
}

static bool is_taken(struct inquiry inquiry)
{
	SCOPED(buffer_release) struct buffer bytes = buffer_growing(INQUIRY_MAX);

	inquiry_encode(&bytes, &inquiry);
	return decodes(buffer_slice(&bytes), &inquiry);
}

START_TEST(arrives_whole_or_not_at_all)
{
	SCOPED(buffer_release) struct buffer bytes = buffer_growing(INQUIRY_MAX);
	struct inquiry sent = held_call(), read;

	inquiry_encode(&bytes, &sent);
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
	static char letters[INQUIRY_OPERATION_MAX + 1];
	struct inquiry inquiry = held_call();
	const struct {
		struct slice *field;
		size_t cap;
	} fields[] = {
		{&inquiry.sandbox, POLICY_SANDBOX_NAME_MAX},
		{&inquiry.target.method, INQUIRY_METHOD_MAX},
		{&inquiry.target.override, INQUIRY_METHOD_MAX},
		{&inquiry.target.path, INQUIRY_PATH_MAX},
		{&inquiry.operation, INQUIRY_OPERATION_MAX},
		{&inquiry.rule, INQUIRY_RULE_MAX},
		{&inquiry.reason, INQUIRY_REASON_MAX},
	};

	memset(letters, 'A', sizeof letters);
	for (size_t i = 0; i < COUNT_OF(fields); i++) {
		*fields[i].field = slice_make(letters, fields[i].cap + 1);
		ck_assert(!is_taken(inquiry));
		*fields[i].field = SLICE("A\0A");
		ck_assert(!is_taken(inquiry));
		*fields[i].field = slice_make(letters, fields[i].cap);
		ck_assert(is_taken(inquiry));
	}
	ck_assert(is_taken((struct inquiry){.kind = INQUIRY_REQUEST, .rule = SLICE("x.test")}));
	ck_assert(!is_taken((struct inquiry){.kind = INQUIRY_REQUEST, .rule = SLICE("x.test/\n")}));
	ck_assert(!is_taken((struct inquiry){.kind = INQUIRY_CALL}));
	inquiry.kind = INQUIRY_KIND_COUNT;
	ck_assert(!is_taken(inquiry));
}

void unit_suite(TCase *tests)
{
	tcase_add_test(tests, arrives_whole_or_not_at_all);
	tcase_add_test(tests, holds_each_field_to_its_cap_and_alphabet);
}
