/*
 * Fuzzes HTTP/1 in both directions, and HTTP/2 field lists. A stream must parse the same however it
 * is split. What we write from it must parse back as the same messages, with no byte left over and
 * nothing untidy. A request must never be parsed as untidy.
 */
#include "daemon/wire/http/request.h"
#include "daemon/wire/http/traceparent.h"
#include "daemon/wire/http1/http1_body.h"
#include "daemon/wire/http1/http1_write.h"
#include "daemon/wire/http2/http2_head.h"
#include "tests/fuzz/fuzz.h"

struct wire {
	struct slice rest;
	size_t arrived;
	bool in_pieces;
	bool may_be_untidy;
};

static bool await_more(struct wire *wire)
{
	size_t count = fuzz_arrival(wire->rest.length - wire->arrived, wire->in_pieces);

	wire->arrived += count;
	return count > 0;
}

static void consume(struct wire *wire, size_t count)
{
	REQUIRE(count <= wire->arrived);
	wire->rest = slice_skip(wire->rest, count);
	wire->arrived -= count;
}

static bool read_head(struct wire *wire, enum http1_section section, struct message *message)
{
	struct http1_scan scan = {0};
	struct http1_terms terms = {0};
	struct failure failure;

	do {
		if (!http1_scan(&scan, section, slice_head(wire->rest, wire->arrived), &failure))
			return false;
	} while (!scan.done && await_more(wire));
	if (!scan.done)
		return false;

	struct http1_text text = {fuzz_copy(slice_head(wire->rest, scan.length)), scan.lines,
	                          &fuzz_arena};
	consume(wire, scan.length);
	bool valid = section == HTTP1_REQUEST
	                 ? http1_parse_request(text, message, &terms, &failure)
	                 : http1_parse_response(text, SLICE("GET"), message, &terms, &failure);
	REQUIRE(wire->may_be_untidy || !terms.untidy);
	REQUIRE(message->fields.count <= scan.lines);
	return valid;
}

static bool read_body(struct wire *wire, const struct message *message, struct buffer *data,
                      struct fields *trailers)
{
	struct http1_body body = http1_body_of(message);
	struct http1_piece piece;
	struct failure failure;

	do {
		if (!http1_body_step(&body, slice_head(wire->rest, wire->arrived), &fuzz_arena, &piece,
		                     &failure))
			return false;
		buffer_add(data, piece.data);
		consume(wire, piece.consumed);
	} while (!piece.ended && (piece.consumed || await_more(wire)));
	REQUIRE(wire->may_be_untidy || !body.untidy);
	*trailers = piece.trailers;
	return piece.ended || message->body == BODY_UNMARKED;
}

/* Sets the request's Host to that of the judged target, as the worker does. */
static bool address(struct message *request, const struct origin *tunnel)
{
	struct buffer *authority = fuzz_buffer();
	struct slice trace, span;
	struct target target = {0};
	struct failure failure;
	struct host host;
	uint16_t port;

	if (slice_equal(request->method, SLICE("CONNECT")) ||
	    !request_target(request, tunnel, &target, &failure))
		return false;
	traceparent_find(&request->fields, &trace, &span);
	request_format_host(authority, request, &target.origin);
	request->host = buffer_slice(authority);
	REQUIRE(host_parse_authority(request->host, &host, &port));
	REQUIRE(host_equal(&host, &target.origin.host));
	REQUIRE((port ? port : scheme_default_port(target.origin.scheme)) == target.origin.port);
	return true;
}

static void write_head(struct buffer *out, const struct message *message)
{
	if (message->status)
		http1_write_response(out, message, message->body == BODY_STREAMED, NULL);
	else
		http1_write_request(out, message, &(struct http1_route){0});
}

/* Parses and rewrites each complete message. Returns how many bytes of input that used. */
static size_t forward(struct wire wire, enum http1_section section, bool addresses,
                      struct buffer *out)
{
	static const struct origin tunnel = {SCHEME_HTTPS, {"a.test", 6, {0}}, 443};
	size_t whole = wire.rest.length, taken = 0;

	for (;; taken = whole - wire.rest.length) {
		struct buffer *data = fuzz_buffer();
		struct message message = {0};
		struct fields trailers;

		if (!read_head(&wire, section, &message) || !read_body(&wire, &message, data, &trailers) ||
		    (addresses && !address(&message, message.scheme.length ? NULL : &tunnel)))
			return taken;
		write_head(out, &message);
		http1_write_body(out, message.body == BODY_STREAMED, buffer_slice(data));
		if (message.body == BODY_STREAMED)
			http1_write_last_chunk(out, &trailers);
	}
}

static void check_http1(struct slice input, enum http1_section section)
{
	struct buffer *whole = fuzz_buffer(), *pieced = fuzz_buffer(), *again = fuzz_buffer();
	bool addresses = section == HTTP1_REQUEST, is_answer = !addresses;

	REQUIRE(forward((struct wire){input, 0, false, is_answer}, section, addresses, whole) ==
	        forward((struct wire){input, 0, true, is_answer}, section, addresses, pieced));
	REQUIRE(fuzz_same(whole, pieced));
	REQUIRE(forward((struct wire){buffer_slice(whole), 0, false, false}, section, false, again) ==
	        buffer_length(whole));
	REQUIRE(fuzz_same(whole, again));
}

/* Each field is written "name=value|". */
static struct http2_block read_block(struct slice input)
{
	struct http2_block block = {{ARENA_NEW(&fuzz_arena, struct field, 100), 0}, input.length % 2};

	for (struct slice text; block.fields.count < 100 && slice_cut(&input, '|', &text);) {
		struct slice name;
		slice_cut(&text, '=', &name);
		block.fields.items[block.fields.count++] = (struct field){fuzz_copy(name), fuzz_copy(text)};
	}
	return block;
}

/* When HTTP/2 is converted to HTTP/1, no field may add a line to the head or move its end. */
static void check_downgrade(const struct message *message, enum http1_section section)
{
	struct buffer *text = fuzz_buffer();
	struct message again = {0};

	write_head(text, message);
	struct wire wire = {buffer_slice(text), 0, false, false};
	REQUIRE(read_head(&wire, section, &again) && wire.rest.length == 0);
	REQUIRE(slice_equal(again.method, message->method) && again.status == message->status);
	REQUIRE(slice_equal(again.path, message->path) && slice_equal(again.query, message->query));
	REQUIRE(again.fields.count == message->fields.count);
	if (section == HTTP1_REQUEST)
		REQUIRE(again.body == message->body && again.length == message->length);
}

static void check_http2(struct slice input)
{
	struct http2_block block = read_block(input);
	struct message request = {0}, response = {0};
	struct fields trailers = {0};
	struct failure failure;

	if (http2_parse_request(&block, &fuzz_arena, &request, &failure) && address(&request, NULL))
		check_downgrade(&request, HTTP1_REQUEST);
	if (http2_parse_response(&block, SLICE("GET"), &fuzz_arena, &response, &failure))
		check_downgrade(&response, HTTP1_RESPONSE);
	if (http2_parse_trailers(&block, &fuzz_arena, &trailers, &failure))
		for (size_t i = 0; i < trailers.count; i++)
			REQUIRE(field_role(trailers.items[i].name) == FIELD_END_TO_END &&
			        !slice_has(trailers.items[i].value, '\n'));
}

void fuzz_one(struct slice input)
{
	check_http1(input, HTTP1_REQUEST);
	check_http1(input, HTTP1_RESPONSE);
	check_http2(input);
}
