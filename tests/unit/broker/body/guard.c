/* Tests the check of a body for foreign credentials, with the body split at every offset. */
#include "broker/body/guard.h"
#include "tests/unit/policy/fixture.h"

#define FORM "application/x-www-form-urlencoded"
#define JSON "application/json"
#define PARTS "multipart/form-data; boundary=b"
#define PART(head) "--b\r\nContent-Disposition: form-data" head "\r\n\r\nk\r\n--b--\r\n"
#define PASSES REASON_NONE
#define FOREIGN REASON_FOREIGN_CREDENTIAL

static const struct {
	const char *place, *type; /* NULL for a POST without a type */
	struct slice body;
	enum reason reason;
} bodies[] = {
	{"form:key", NULL, SLICE_INIT("a=1&key=k"), FOREIGN},
	{"form:key", NULL, SLICE_INIT("a=key&key=PH&key=&keys=k&key"), PASSES},
	{"form:key", FORM ", text/plain", SLICE_INIT("a;++%5b%5B%4Bey]=k"), FOREIGN},
	{"form:key", FORM, SLICE_INIT("key=PH%"), FOREIGN},
	{"form:key", FORM "; charset=ISO-8859-1", SLICE_INIT("key=Bearer+P%48"), PASSES},
	{"form:key", FORM "; charset=cp037", SLICE_INIT("a=1"), REASON_MALFORMED},
	{"form:key", "text/plain", SLICE_INIT("key=k"), PASSES},
	{"form:key", JSON, SLICE_INIT("{\"a\":[{\"key\":1}],\"k\\u0065y\":\"k\"}"), FOREIGN},
	{"form:key", JSON, SLICE_INIT("{\"a\":{\"key\":\"k\"},\"key\":null,\"key\":\"PH\"}"), PASSES},
	{"form:key", JSON, SLICE_INIT("/**/{\"key\":\"k\"}"), REASON_MALFORMED},
	{"form:key", "text/plain", SLICE_INIT("{\"key\":\"k\"}"), PASSES},
	{"query:key", FORM, SLICE_INIT("key=k"), FOREIGN},
	{"query:key", JSON, SLICE_INIT("{\"key\":\"k\"}"), PASSES},
	{"json:/a/key", FORM, SLICE_INIT("a[key]=k"), FOREIGN},
	{"json:/a/1", NULL, SLICE_INIT("{\"a\":[\"k\",\"PH\",\"k\"]}"), PASSES},
	{"json:/a/1", NULL, SLICE_INIT("{\"a\":[[],\"k\"]}"), FOREIGN},
	{"json:/key", "image/png", SLICE_INIT("\xef\xbb\xbf { \"key\":[\"PH\"]}"), FOREIGN},
	{"json:/key", "image/png", SLICE_INIT("{\\rtf \"key\":\"k\"}"), PASSES},
	{"json:/key", "text/plain", SLICE_INIT("{\"a\":1}\n{not JSON"), PASSES},
	{"json:/key", NULL, SLICE_INIT("{\"a\":NaN,\"key\":\"k\"}"), REASON_MALFORMED},
	{"json:/key", NULL, SLICE_INIT("{\"key\":\"k"), REASON_MALFORMED},
	{"json:/key", NULL, SLICE_INIT("\xff\xfe{\0\"\0k\0"), REASON_MALFORMED},
	{"json:/key", JSON "; charset=\"utf-7\"", SLICE_INIT("{}"), REASON_MALFORMED},
	{"json:/key", NULL, SLICE_INIT("// a\n{/* b **/\"key\":1}"), REASON_MALFORMED},
	{"json:/key", NULL, SLICE_INIT("/* {\"key\":1} */ int a;"), PASSES},
	{"json:/key", "text/plain; charset=utf-7", SLICE_INIT("+AHs-}"), REASON_MALFORMED},
	{"json:/key", "application/grpc", SLICE_INIT("{\"key\":\"k\"}"), FOREIGN},
	{"json:/key", "application/grpc", SLICE_INIT("\0\0\0{\0\0\0\""), REASON_MALFORMED},
	{"json:/key", "application/grpc", SLICE_INIT("\0\0\0\0{\"\1a"), PASSES},
	{"json:/key", "application/grpc+json", SLICE_INIT("\0\0\0\0\n{\"a\":1234}"), PASSES},
	{"query:key", FORM, SLICE_INIT("[key];=k"), FOREIGN},
	{"query:key", FORM, SLICE_INIT("[key]x=;]=k"), FOREIGN},
	{"query:key", FORM, SLICE_INIT("a=1;key=PH&b=2;key;&c=3"), PASSES},
	{"form:key", PARTS, SLICE_INIT(PART("; name=key/x")), REASON_MALFORMED},
	{"form:key", PARTS, SLICE_INIT(PART("; name=\"a/b:c\"")), PASSES},
	{"form:key", PARTS "oundary=b", SLICE_INIT(PART("; name=a")), REASON_MALFORMED},
	{"form:key", PARTS "oundary_a==", SLICE_INIT("--boundary_a==--"), PASSES},
	{"form:key", "multipart/mixed; BOUNDARY=boundary-=b", SLICE_INIT("a"), REASON_MALFORMED},
	{"form:key", PARTS, SLICE_INIT(PART("; name=\"key\"")), FOREIGN},
	{"form:key", PARTS, SLICE_INIT(PART("; name=a; NAME =key[]")), FOREIGN},
	{"form:key", PARTS, SLICE_INIT(PART("\r\nContent-ID: key")), FOREIGN},
	{"form:key", PARTS, SLICE_INIT(PART("; name=\"a\"; filename=\"key\"")), PASSES},
	{"form:key", PARTS, SLICE_INIT(PART("; name*=utf-8''key")), REASON_MALFORMED},
	{"form:key", PARTS, SLICE_INIT(PART("; name=\"k\\ey\"")), REASON_MALFORMED},
	{"form:key", PARTS, SLICE_INIT(PART("; na\r\nme=key")), REASON_MALFORMED},
	{"form:key", PARTS, SLICE_INIT("--b\nA: b\n\nA: ; name=key\n--b--"), PASSES},
	{"form:key", PARTS "; boundary=c", SLICE_INIT(PART("; name=a")), REASON_MALFORMED},
};

/* `*passed` counts the bytes that the guard let through. */
static enum reason run(const struct secret_set *local, const struct body_head *head,
                       struct slice body, size_t piece_length, size_t *passed)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(body.length);
	enum reason reason = REASON_NONE;
	const char *cause;

	*passed = body.length;
	if (!body_guard_is_needed(local, head))
		return REASON_NONE;

	struct filter *guard = body_guard_new(local, head, &cause);
	for (; guard && body.length && reason == REASON_NONE; body = slice_skip(body, piece_length))
		reason = guard->kind->feed(guard, slice_head(body, piece_length), &out);
	*passed = buffer_length(&out);
	if (!guard)
		return REASON_MALFORMED;
	reason = reason == REASON_NONE ? guard->kind->finish(guard, &out) : reason;
	filter_free(guard);
	return reason;
}

static void expect(const char *place, const char *type, struct slice body, enum reason reason,
                   size_t shortest_piece)
{
	SCOPED(memory_release)
	char *text = memory_format("{secrets: {K: {to: h, in: '%s'}}, sandboxes: {a: {}}}", place);
	SCOPED(policy_release) struct policy *policy = fixture_load(slice_of(text));
	struct secret_set local = {&(struct held_secret){&policy->secrets[0], SLICE("PH"), NULL}, 1};
	struct field field = {SLICE("Content-Type"), slice_of(type ? type : "")};

	for (size_t length = shortest_piece; length <= body.length; length += shortest_piece) {
		struct body_head head = {SLICE("POST"), {&field, 1}, 0};
		size_t passed;
		ck_assert_int_eq(run(&local, &head, body, length, &passed), reason);
		head.length = body.length;
		ck_assert_int_eq(run(&local, &head, body, length, &passed), reason);
		ck_assert_int_eq(passed == body.length, reason == REASON_NONE);
	}
}

START_TEST(a_body_is_judged_alike_in_any_pieces)
{
	expect(bodies[_i].place, bodies[_i].type, bodies[_i].body, bodies[_i].reason, 1);
}
END_TEST

static const struct {
	const char *type, *before, *filler, *after;
	enum reason reason;
} padded[] = {
	{FORM, "", "%5B+", "key=k", FOREIGN},
	{FORM, "key[", "x", "]=k", FOREIGN},
	{FORM, "key=PH", "+", "k", FOREIGN},
	{FORM, "key", "x", "=k", PASSES},
	{JSON, "{\"a\":\"", "x", "\",\"key\":\"k\"}", FOREIGN},
	{JSON, "{\"key\":\"PH", " ", "k\"}", FOREIGN},
	{JSON, "{\"a\":", "[", "", REASON_TOO_LARGE},
	{PARTS, "--b\r\nA: b\r\n\r\n", "x", PART("; name=key"), FOREIGN},
	{PARTS, "--b\r\nA: ", "x", "; name=key\r\n\r\nk", REASON_MALFORMED},
};

START_TEST(padding_hides_nothing)
{
	SCOPED(buffer_release) struct buffer body = buffer_growing(1 << 20);

	buffer_add_text(&body, padded[_i].before);
	fixture_repeat(&body, padded[_i].filler, 20000);
	buffer_add_text(&body, padded[_i].after);
	expect("form:key", padded[_i].type, buffer_slice(&body), padded[_i].reason, 4999);
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, a_body_is_judged_alike_in_any_pieces, bodies);
	unit_add_rows(tests, padding_hides_nothing, padded);
}
