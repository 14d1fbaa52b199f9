#include "tests/unit/daemon/fixture.h"

#include <inttypes.h>

#define GET "GET / HTTP/1.1\r\nHost: a\r\n"
#define OK "HTTP/1.1 200 OK\r\n"
#define CHUNKED "Transfer-Encoding: chunked\r\n"
#define EMPTY "Content-Length: 0\r\n"
#define EIGHT "a,b,c,d,e,f,g,h,"

/* A head, without its blank line, and what describe() makes of it or why it is malformed. */
struct row {
	struct slice head;
	const char *expected;
	const char *answers; /* the method, if this is a response */
};

#define ROW(head, ...)                                                                             \
	{                                                                                              \
		SLICE_INIT(head "\r\n"), .expected = __VA_ARGS__                                           \
	}

static const struct row valid[] = {
	ROW(GET, "GET ||/| none"),
	ROW("GET /a?b?c HTTP/1.1\r\nhOsT:a\r\n", "GET ||/a|?b?c none"),
	ROW("GET http://a:81/b?c HTTP/1.1\r\nHost: a\r\n", "GET http|a:81|/b|?c none"),
	ROW("GET http://a?c/d HTTP/1.1\r\nHost: a\r\n", "GET http|a|/|?c/d none"),
	ROW("GET /?u=http://b/ HTTP/1.1\r\nHost: a\r\n", "GET ||/|?u=http://b/ none"),
	ROW("OPTIONS * HTTP/1.1\r\nHost: a\r\n", "OPTIONS ||*| none"),
	ROW("CONNECT a:443 HTTP/1.1\r\n", "CONNECT |a:443|| none"),
	ROW("GET / HTTP/1.0\r\n", "GET ||/| none closes"),
	ROW("GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n", "GET ||/| none"),
	ROW(GET "Proxy-Connection: close\r\n", "GET ||/| none closes"),
	ROW(GET "A: \t1\t2 \r\nB:\r\nA: \xff\r\n", "GET ||/| none A=1\t2 B= A=\xff"),
	ROW(GET "A: 1\r\nB: 2\r\nConnection: close, a\r\n", "GET ||/| none closes B=2"),
	ROW(GET "Connection: " EIGHT EIGHT EIGHT EIGHT "\r\nH: 1\r\n", "GET ||/| none"),
	ROW(GET "Proxy-Authorization: x\r\nUpgrade: h2c\r\nTE: gzip\r\n", "GET ||/| none"),
	ROW(GET "Content-Length: 0\r\n", "GET ||/| none 0"),
	ROW(GET "Content-Length: 05\r\nConnection: content-length\r\n", "GET ||/| sized 5"),
	ROW(GET "Content-Length: 9223372036854775807\r\n", "GET ||/| sized 9223372036854775807"),
	ROW(GET "transfer-encoding: CHUNKED\r\n", "GET ||/| streamed"),
	ROW(OK, "200 OK unmarked closes", "GET"),
	ROW(OK CHUNKED "Keymoat-Reason: denied\r\n", "200 OK streamed", "GET"),
	ROW(OK "Content-Length: 5\r\nKeep-Alive: max=9, timeout=3\r\n", "200 OK sized 5 3000ms", "GET"),
	ROW(OK "Content-Length: 5\r\n", "200 OK none 5", "HEAD"),
	ROW(OK CHUNKED, "200 OK none", "HEAD"),
	ROW("HTTP/1.1 304 Not Modified\r\nContent-Length: 5\r\n", "304 Not Modified none 5", "GET"),
	ROW("HTTP/1.1 204\r\nContent-Length: 5\r\n", "204  none untidy", "GET"),
	ROW("HTTP/1.1 100 Continue\r\n", "100 Continue none", "PUT"),
	ROW("HTTP/1.0 999 \r\nContent-Length: 1\r\n", "999  sized 1 closes", "GET"),
	ROW("HTTP/1.1 204\r\nContent-Length: 0\r\n", "204  none", "GET"),
	ROW("HTTP/1.1 100\r\n" CHUNKED, "100  none untidy", "GET"),
	ROW("HTTP/1.1 200 OK\n" EMPTY, "200 OK none 0 untidy", "GET"),
	{SLICE_INIT(OK EMPTY "\n"), "200 OK none 0 untidy", "GET"},
	ROW("\r\n\n" OK EMPTY, "200 OK none 0 untidy", "GET"),
	ROW("HTTP/1.2 \t200\tO\rK \r\n" EMPTY, "200 O K none 0 untidy", "GET"),
	ROW("HTTP/1.0 200OK\r\n" EMPTY, "200 OK none 0 closes untidy", "GET"),
	ROW("HTTP/1.0 200 OK\r\n" CHUNKED, "200 OK streamed untidy", "GET"),
	ROW(OK "Content-Length: 2\r\nContent-Length : 02 ,2\r\n", "200 OK sized 2 untidy", "GET"),
	ROW(OK "Content-Length:\r\n 2\0\r\n", "200 OK sized 2 untidy", "GET"),
	ROW(OK "Content-Length: 1\r\n" CHUNKED CHUNKED, "200 OK streamed untidy", "GET"),
	ROW(OK CHUNKED "Content-Length: 1\r\n", "200 OK none untidy", "HEAD"),
	ROW(OK "Transfer-Encoding: identity,, Chunked\r\n", "200 OK streamed untidy", "GET"),
	ROW(OK "Transfer-Encoding: identity\r\n" EMPTY, "200 OK none 0 untidy", "GET"),
	ROW(OK EMPTY "A: 1 \r\n\t 2\n " CHUNKED "B\t: 3\r\n",
        "200 OK none 0 untidy A=1 2 Transfer-Encoding: chunked B=3", "GET"),
	ROW(OK " A: 1\r\nB C: 2\r\n D: 3\r\nE\r\n: 4\r\nF\0: 5\r\nG: 6\r\n" EMPTY,
        "200 OK none 0 untidy G=6", "GET"),
	ROW(OK "A: 1\rB:\0\x7f!\r\r\n" EMPTY, "200 OK none 0 untidy A=1 B:  !", "GET"),
	ROW(OK "Host: a\r\nHost: b\r\n" EMPTY, "200 OK none 0 untidy", "GET"),
	ROW(OK "Content-Length: -1\r\n", "200 OK unmarked closes untidy", "CONNECT"),
};

static const struct row malformed[] = {
	ROW("\x16\3\1", "not HTTP/1"),
	ROW("SSH-2.0-client\r\n", "not HTTP/1"),
	ROW(" " GET, "not HTTP/1"),
	ROW("GET /\r\n", "not HTTP/1"),
	ROW("PRI * HTTP/2.0\r\n", "version"),
	ROW("GET  / HTTP/1.1\r\n", "version"),
	ROW("GET / HTTP/1.1 \r\n", "version"),
	ROW("GET HTTP/1.1\r\n", "request line"),
	ROW("GET / HTTP/1.1\n", "carriage return"),
	ROW(GET "\n", "carriage return"),
	ROW("GET / HTTP/1.1\r\n", "Host is missing"),
	ROW("GET a HTTP/1.1\r\n", "neither a path nor a URL"),
	ROW("GET * HTTP/1.1\r\n", "neither a path nor a URL"),
	ROW("GET http:///a HTTP/1.1\r\n", "no host"),
	ROW("GET /a#b HTTP/1.1\r\n", "'#'"),
	ROW("GET /\0 HTTP/1.1\r\n", "control character"),
	ROW(GET "Host: a\r\n", "twice"),
	ROW(GET "Proxy-Authorization: a\r\nProxy-Authorization: a\r\n", "twice"),
	ROW(GET "A: 1\r\n 2\r\n", "folded"),
	ROW(GET "A\r\n", "no colon"),
	ROW(GET "A : 1\r\n", "not a token"),
	ROW(GET ": 1\r\n", "not a token"),
	ROW(GET "A: 1\rB: 2\r\n", "control character"),
	ROW(GET "A: \0\r\n", "control character"),
	ROW(GET "A: \x7f\r\n", "control character"),
	ROW(GET "Connection: " EIGHT EIGHT EIGHT EIGHT "i\r\n", "too many"),
	ROW(GET "Content-Length: 1\r\nContent-Length: 1\r\n", "twice"),
	ROW(GET "Content-Length: 1, 1\r\n", "not a number"),
	ROW(GET "Content-Length: +1\r\n", "not a number"),
	ROW(GET "Content-Length:\r\n", "not a number"),
	ROW(GET "Content-Length: 9223372036854775808\r\n", "not a number"),
	ROW(GET "Content-Length: 0\r\n" CHUNKED, "beside"),
	ROW(GET CHUNKED CHUNKED, "transfer coding"),
	ROW(GET "Transfer-Encoding: gzip, chunked\r\n", "transfer coding"),
	ROW("GET / HTTP/1.0\r\n" CHUNKED, "transfer coding"),
	ROW("CONNECT a:1 HTTP/1.1\r\nContent-Length: 1\r\n", "has a body"),
	ROW("ICY 200 OK\r\n", "not HTTP/1", "GET"),
	ROW("HTTP/1.x 200 OK\r\n", "version", "GET"),
	ROW("HTTP/1.1200 OK\r\n", "status line", "GET"),
	ROW("HTTP/1.1\n", "status line", "GET"),
	ROW("HTTP/1.1 099 Low\r\n", "status line", "GET"),
	ROW("HTTP/1.1 2000 Long\r\n", "status line", "GET"),
	ROW(OK EMPTY "Content-Length: 1\r\n", "disagree", "GET"),
	ROW(OK CHUNKED "Content-Length: 1, 2\r\n", "disagree", "HEAD"),
	ROW(OK "Content-Length: 1,\r\n", "not a number", "GET"),
	ROW(OK "Content-Length: 1\r\n 2\r\n", "not a number", "GET"),
	ROW(OK "Transfer-Encoding: gzip, chunked\r\n", "transfer coding", "GET"),
	ROW(OK CHUNKED "Transfer-Encoding: identity\r\n", "transfer coding", "GET"),
	ROW(OK " " CHUNKED, "bad name", "GET"),
	ROW(OK "Content-Encoding\v: gzip\r\n", "bad name", "GET"),
	ROW(OK "\r\r\n" EMPTY, "stray carriage return", "GET"),
};

static void describe(struct buffer *out, const struct message *message,
                     const struct http1_terms *terms)
{
	static const char *const bodies[] = {"none", "sized", "streamed", "unmarked"};

	if (message->status)
		buffer_format(out, "%u %.*s", message->status, SLICE_ARGS(message->phrase));
	else
		buffer_format(out, "%.*s %.*s|%.*s|%.*s|%.*s", SLICE_ARGS(message->method),
		              SLICE_ARGS(message->scheme), SLICE_ARGS(message->authority),
		              SLICE_ARGS(message->path), SLICE_ARGS(message->query));
	buffer_format(out, " %s", bodies[message->body]);
	if (message->has_length)
		buffer_format(out, " %" PRIu64, message->length);
	if (terms->idle_limit)
		buffer_format(out, " %" PRId64 "ms", terms->idle_limit);
	if (!terms->persistent)
		buffer_add_text(out, " closes");
	if (terms->untidy)
		buffer_add_text(out, " untidy");
	fixture_list_fields(out, &message->fields);
}

/* Reads the head in two parts, of which the first has `split` bytes. */
static bool read_head(const struct row *row, size_t split, struct buffer *out,
                      struct failure *failure)
{
	SCOPED(memory_release) char *first = fixture_prefix(row->head, split);
	SCOPED(arena_release) struct arena arena = {0};
	enum http1_section section = row->answers ? HTTP1_RESPONSE : HTTP1_REQUEST;
	struct http1_scan scan = {0};
	struct http1_terms terms = {0};
	struct message message = {0};

	if (!http1_scan(&scan, section, slice_make(first, split), failure))
		return false;
	ck_assert(scan.done == (split == row->head.length));
	if (!http1_scan(&scan, section, row->head, failure))
		return false;
	ck_assert(scan.done && scan.length == row->head.length);

	struct http1_text text = {row->head, scan.lines, &arena};
	bool parsed =
		row->answers ? http1_parse_response(text, slice_of(row->answers), &message, &terms, failure)
					 : http1_parse_request(text, &message, &terms, failure);
	describe(out, &message, &terms);
	return parsed;
}

START_TEST(valid_heads_read_alike_at_every_split)
{
	for (size_t split = 0; split <= valid[_i].head.length; split++) {
		SCOPED(buffer_release) struct buffer out = buffer_growing(1000);
		struct failure failure = {0};
		ck_assert_msg(read_head(&valid[_i], split, &out, &failure), "%s", failure.cause);
		assert_slice(buffer_slice(&out), valid[_i].expected);
	}
}

START_TEST(malformed_heads_fail_alike_at_every_split)
{
	for (size_t split = 0; split <= malformed[_i].head.length; split++) {
		SCOPED(buffer_release) struct buffer out = buffer_growing(1000);
		struct failure failure = {0};
		ck_assert(!read_head(&malformed[_i], split, &out, &failure));
		ck_assert_int_eq(failure.reason, REASON_MALFORMED);
		ck_assert_msg(strstr(failure.cause, malformed[_i].expected), "%s", failure.cause);
	}
}

START_TEST(a_scan_stops_at_the_blank_line)
{
	struct http1_scan scan = {0};
	struct failure failure;

	ck_assert(http1_scan(&scan, HTTP1_REQUEST, SLICE(GET "\r\nbody\n" GET), &failure));
	ck_assert(scan.done && scan.lines == 2 && scan.length == strlen(GET "\r\n"));
}

/* `unit` is repeated until the head has `most` bytes, or else `most` times. */
static const struct {
	const char *start, *unit, *end;
	size_t most;
	enum http1_section section;
} limits[] = {
	{GET "A: ", "a", "\r\n\r\n", 65536, HTTP1_REQUEST},
	{OK "A: ", "a", "\r\n\r\n", 262144, HTTP1_RESPONSE},
	{"A: ", "a", "\r\n\r\n", 65536, HTTP1_TRAILERS},
	{"GET / HTTP/1.1\r\n", "A: 1\r\n", "\r\n", 200, HTTP1_REQUEST},
	{OK, "A: 1\r\n", "\r\n", 2000, HTTP1_RESPONSE},
	{"", "A: 1\r\n", "\r\n", 200, HTTP1_TRAILERS},
	{"A: ", "a", "\n\n", 65536, HTTP1_RESPONSE_TRAILERS},
	{"", "A: 1\n", "\n", 200, HTTP1_RESPONSE_TRAILERS},
	{"", "\n", OK "\n", 262144, HTTP1_RESPONSE},
};

START_TEST(limits_are_exact)
{
	size_t fixed = limits[_i].unit[1] ? 0 : strlen(limits[_i].start) + strlen(limits[_i].end);

	for (size_t size = limits[_i].most - 1; size <= limits[_i].most + 1; size++) {
		SCOPED(buffer_release) struct buffer head = buffer_growing(1 << 20);
		struct http1_scan scan = {0};
		struct failure failure = {0};

		buffer_add_text(&head, limits[_i].start);
		fixture_repeat(&head, limits[_i].unit, size - fixed);
		buffer_add_text(&head, limits[_i].end);
		bool fits = http1_scan(&scan, limits[_i].section, buffer_slice(&head), &failure);
		ck_assert(fits == (size <= limits[_i].most));
		ck_assert(fits ? scan.done : failure_status(&failure) == 431);
	}
}

START_TEST(an_endless_target_has_its_own_status)
{
	SCOPED(buffer_release) struct buffer head = buffer_growing(REQUEST_HEAD_MAX);
	struct http1_scan scan = {0};
	struct failure failure;

	buffer_add_text(&head, "GET ");
	fixture_repeat(&head, "/", REQUEST_HEAD_MAX - 5);
	ck_assert(http1_scan(&scan, HTTP1_REQUEST, buffer_slice(&head), &failure) && !scan.done);
	buffer_add_byte(&head, '/');
	ck_assert(!http1_scan(&scan, HTTP1_REQUEST, buffer_slice(&head), &failure));
	ck_assert(failure.reason == REASON_TOO_LARGE && failure_status(&failure) == 414);
}

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, valid_heads_read_alike_at_every_split, valid);
	unit_add_rows(tests, malformed_heads_fail_alike_at_every_split, malformed);
	tcase_add_test(tests, a_scan_stops_at_the_blank_line);
	unit_add_rows(tests, limits_are_exact, limits);
	tcase_add_test(tests, an_endless_target_has_its_own_status);
}
