/* The signatures here were computed with botocore, and the long chunk's with Python's hmac. */
#include "broker/aws/sigv4.h"
#include "tests/unit/filtering.h"
#include "tests/unit/unit.h"

#define ANY "0000000000000000000000000000000000000000000000000000000000000000"
#define LAST_CHUNK "0;chunk-signature=" ANY "\r\n"

static struct sigv4_signer signer_for(const char *service, struct sigv4_key *key)
{
	struct sigv4_scope scope = {SLICE("20261225"), SLICE("eu-west-1"), slice_of(service)};

	sigv4_derive(SLICE("made-up"), &scope, key);
	return (struct sigv4_signer){key, scope, SLICE("20261225T100000Z")};
}

static const struct {
	const char *service, *path, *query, *signature;
} heads[] = {
	{"s3", "/", "", "db3e00370794423a653430a09cca4c161fa576a22b91dbabd98ea6ec3306fb91"},
	{"s3", "/a//b/../c%20d", "?b=2&a=%2F&a=1&acl",
     "82e75370fcef85200745d1b925b74130dd33bcc8e7b5d0c1249a794d9b73c52d"},
	{"sqs", "/a//b/../c%20d/./", "",
     "9aa800cc6e8c6e646472401f85496c46c20e4ff254030f6b7d1e52acb7ffcf32"},
	{"sqs", "/..", "?a-b=1&a=2",
     "7801e2fe9668ed92fba19e31da74e42a54d5fb944efcc593ec9a28340ea9822e"},
	{"lambda", "/f/arn%3Aaws",
     "?x=", "3056a3722954271beac6d3f51fc78e6d2b11192b3de0d29400f66b7f0db6c8db"},
};

START_TEST(a_head_is_signed)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct field fields[] = {{SLICE("X-B"), SLICE(" one   two ")},
	                         {SLICE("x-a"), SLICE("1")},
	                         {SLICE("x-b"), SLICE("3")},
	                         {SLICE("Host"), SLICE("h.example")}};
	struct sigv4_request request = {SLICE("GET"),
	                                slice_of(heads[_i].path),
	                                slice_of(heads[_i].query),
	                                {fields, COUNT_OF(fields)},
	                                SLICE("UNSIGNED-PAYLOAD")};
	struct sigv4_key key;
	struct sigv4_signer signer = signer_for(heads[_i].service, &key);
	struct sigv4_hex signature;

	sigv4_authorize(&signer, SLICE("ID"), &request, &arena, &signature);
	assert_slice(sigv4_hex_slice(&signature), heads[_i].signature);
}
END_TEST

static enum reason pass(struct slice body, size_t step, struct buffer *out)
{
	struct sigv4_key key;
	struct sigv4_signer signer = signer_for("s3", &key);
	struct sigv4_hex seed = sigv4_hash(SLICE(""));
	struct filter *filter = sigv4_chunks_new(&signer, &seed, true);
	enum reason reason = REASON_NONE;

	for (; body.length && reason == REASON_NONE; body = slice_skip(body, step))
		reason = filter->kind->feed(filter, slice_head(body, step), out);
	if (reason == REASON_NONE)
		reason = filter->kind->finish(filter, out);
	filter_free(filter);
	return reason;
}

START_TEST(chunks_are_signed_however_they_arrive)
{
	static const char expected[] =
		"7;chunk-signature=5ab6389ddbdf92e5253a0e8215ce1d6d2f585c469090752e10603f85982a4a5b\r\n"
		"one\ntwo\r\n"
		"0;chunk-signature=821de1f9fd605164d3b697b681daac0b37aa537522ee36fdbe9487c9f53bfdb6\r\n"
		"x-sum:1\r\n"
		"x-amz-trailer-signature:"
		"65dd963d59fc68a0be4e6b34b26d75ace63ff2e14cef85514d29b3e441ad7034\r\n"
		"\r\n";
	struct slice body = SLICE("7;chunk-signature=" ANY "\r\none\ntwo\r\n" LAST_CHUNK
	                          "x-sum:1\r\nx-amz-trailer-signature:" ANY "\r\n\r\n");

	for (size_t step = 1; step <= body.length; step++) {
		SCOPED(buffer_release) struct buffer out = buffer_growing(body.length);
		ck_assert_int_eq(pass(body, step, &out), REASON_NONE);
		assert_slice(buffer_slice(&out), expected);
	}
}
END_TEST

START_TEST(a_long_chunk_is_hashed_and_sent_in_steps)
{
	struct sigv4_key key;
	struct sigv4_signer signer = signer_for("s3", &key);
	struct sigv4_hex seed = sigv4_hash(SLICE(""));
	SCOPED(filtering_release)
	struct filtering run = filtering_new(sigv4_chunks_new(&signer, &seed, false));
	SCOPED(buffer_release) struct buffer body = buffer_growing(SIGV4_CHUNK_MAX);
	struct slice line =
		SLICE("50000;chunk-signature="
	          "d0b7dc68344cef903a5df4453ce7117a123e726ff906a8d67a54be48aaa2bc47\r\n");

	buffer_add_text(&body, "50000;chunk-signature=" ANY "\r\n");
	for (size_t i = 0; i < 0x10000; i++)
		buffer_add_text(&body, "abcde");

	size_t size = buffer_length(&body) - line.length;
	buffer_add_text(&body, "\r\n" LAST_CHUNK "\r\n");
	filtering_finish(&run, buffer_slice(&body));
	ck_assert_int_eq(run.reason, REASON_NONE);
	ck_assert_uint_ge(run.steps, 2 * size / SIGV4_STEP);
	ck_assert_uint_le(run.longest, SIGV4_STEP + line.length);

	struct slice passed = buffer_slice(&run.out);
	ck_assert_uint_eq(passed.length, buffer_length(&body));
	ck_assert(slice_take_prefix(&passed, line));
	ck_assert(
		slice_starts_with(slice_skip(buffer_slice(&body), line.length), slice_head(passed, size)));
}
END_TEST

static const struct {
	const char *body;
	enum reason reason;
} broken[] = {
	{"1\r\na\r\n", REASON_MALFORMED},
	{"1;chunk-signature=00\r\n", REASON_MALFORMED},
	{"1;chunk-signature=" ANY "\r\nab\r\n", REASON_MALFORMED},
	{"1000001;chunk-signature=" ANY "\r\n", REASON_TOO_LARGE},
	{LAST_CHUNK "x-sum:1\r\n\r\n", REASON_MALFORMED},
	{LAST_CHUNK "x sum:1\r\nx-amz-trailer-signature:" ANY "\r\n\r\n", REASON_MALFORMED},
	{LAST_CHUNK "x-amz-trailer-signature:0\r\n\r\n", REASON_MALFORMED},
	{LAST_CHUNK "x-amz-trailer-signature:" ANY "\r\n\r\nmore", REASON_MALFORMED},
};

START_TEST(broken_chunks_are_refused)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(1024);

	ck_assert_int_eq(pass(slice_of(broken[_i].body), 7, &out), broken[_i].reason);
}
END_TEST

static const struct {
	const char *host, *region, *service;
	bool fits;
} scopes[] = {
	{"b.s3.amazonaws.com", "eu-west-1", "s3", true},
	{"b.s3-us-west-2.amazonaws.com", "us-west-2", "s3", true},
	{"b.s3-fips.dualstack.us-east-2.amazonaws.com", "us-east-2", "s3", true},
	{"sts.us-east-1.s3.eu-west-1.amazonaws.com", "us-east-1", "sts", false},
	{"bedrock-runtime.us-east-1.amazonaws.com", "us-east-1", "bedrock", true},
	{"bedrock-runtime-fips.us-east-1.amazonaws.com", "us-east-1", "bedrock", true},
	{"bedrock-agentcore-control.us-east-1.amazonaws.com", "us-east-1", "bedrock-agentcore", true},
	{"bedrock-agentcore-control.us-east-1.amazonaws.com", "us-east-1", "bedrock", false},
	{"appconfigdata.eusc-de-east-1.amazonaws.eu", "eusc-de-east-1", "appconfig", true},
	{"appconfigdata.eusc-de-east-1.amazonaws.eu", "eusc-de-east-1", "s3", false},
	{"not-yet-known-runtime.eu-west-1.amazonaws.com", "eu-west-1", "not-yet-known", true},
	{"a1-ats.iot.eu-west-1.amazonaws.com", "eu-west-1", "iotdata", true},
	{"b.s3-fips-us-gov-west-1.amazonaws.com", "us-gov-west-1", "s3", true},
	{"places.geo.s3.eu-west-1.amazonaws.com", "eu-west-1", "geo", false},
	{"search-a.eu-west-1.es.amazonaws.com", "eu-west-1", "es", true},
	{"route53.amazonaws.com", "us-east-1", "route53", true},
	{"sqs.eu-west-1.amazonaws.com", "eu-west-2", "sqs", false},
	{"minio.example", "auto", "s3", true},
	{"minio.example", "a/b", "s3", false},
	{"minio.example", "us-east-1", "sts", false},
};

START_TEST(a_scope_fits_its_host)
{
	struct sigv4_scope scope = {{0}, slice_of(scopes[_i].region), slice_of(scopes[_i].service)};
	struct host host;

	ck_assert(host_parse(slice_of(scopes[_i].host), &host));
	ck_assert_int_eq(sigv4_scope_fits(&scope, &host), scopes[_i].fits);
}
END_TEST

START_TEST(a_date_is_near_for_a_day)
{
	const int64_t new_year = INT64_C(1798761600000);

	ck_assert(sigv4_date_is_near(SLICE("20261231"), new_year));
	ck_assert(sigv4_date_is_near(SLICE("20270102"), new_year));
	ck_assert(!sigv4_date_is_near(SLICE("20261230"), new_year));
	ck_assert(!sigv4_date_is_near(SLICE("20270103"), new_year));
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, a_head_is_signed, heads);
	tcase_add_test(tests, chunks_are_signed_however_they_arrive);
	tcase_add_test(tests, a_long_chunk_is_hashed_and_sent_in_steps);
	unit_add_rows(tests, broken_chunks_are_refused, broken);
	unit_add_rows(tests, a_scope_fits_its_host, scopes);
	tcase_add_test(tests, a_date_is_near_for_a_day);
}
