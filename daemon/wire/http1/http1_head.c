#include "daemon/wire/http1/http1_head.h"

#include "base/os/clock.h"
#include "base/text/number.h"
#include "daemon/wire/http1/http1_tidy.h"

enum {
	CONNECTION_OPTIONS_MAX = 32
};

static const struct {
	size_t bytes, lines;
	const char *too_long, *too_many;
} limits[] = {
	[HTTP1_REQUEST] = {REQUEST_HEAD_MAX, 1 + REQUEST_FIELDS_MAX, "the head is over 64 KiB",
                       "the head has over 200 fields"},
	[HTTP1_RESPONSE] = {RESPONSE_HEAD_MAX, 1 + RESPONSE_FIELDS_MAX, "the head is over 256 KiB",
                        "the head has over 2000 fields"},
	[HTTP1_TRAILERS] = {REQUEST_HEAD_MAX, REQUEST_FIELDS_MAX, "the trailers are over 64 KiB",
                        "there are over 200 trailers"},
	[HTTP1_RESPONSE_TRAILERS] = {REQUEST_HEAD_MAX, REQUEST_FIELDS_MAX,
                                 "the trailers are over 64 KiB", "there are over 200 trailers"},
};

static bool is_blank(struct slice line)
{
	return line.length == 0 || slice_equal(line, SLICE("\r"));
}

/* Detects another protocol from the first bytes, since such a peer may send nothing more. */
static bool could_begin(enum http1_section section, struct slice line, bool whole)
{
	struct slice start = slice_head(line, sizeof "HTTP/1." - 1), method;

	if (section == HTTP1_RESPONSE)
		return slice_starts_with(SLICE("HTTP/1."), start) || is_blank(line);
	if (section != HTTP1_REQUEST)
		return true;
	slice_cut(&start, ' ', &method);
	if (!is_blank(line) && !slice_is_token(method))
		return false;
	return !whole || slice_find(line, SLICE(" HTTP/")) < line.length;
}

bool http1_scan(struct http1_scan *scan, enum http1_section section, struct slice input,
                struct failure *failure)
{
	struct slice rest = slice_skip(slice_head(input, limits[section].bytes), scan->length), line;
	bool is_answer = section == HTTP1_RESPONSE || section == HTTP1_RESPONSE_TRAILERS;

	while (!scan->done) {
		bool whole = slice_cut(&rest, '\n', &line);
		if (scan->lines == 0 && !could_begin(section, line, whole))
			return failure_malformed(failure, "this is not HTTP/1");
		if (!whole)
			break;
		if (!is_answer && !slice_ends_with(line, SLICE("\r")))
			return failure_malformed(failure, "a line ends without a carriage return");
		scan->length += line.length + 1;
		if (section == HTTP1_RESPONSE && scan->lines == 0 && is_blank(line))
			continue;
		scan->done = is_blank(line);
		if (!scan->done && ++scan->lines > limits[section].lines)
			return failure_set(failure, REASON_TOO_LARGE, limits[section].too_many);
	}
	if (scan->done || input.length < limits[section].bytes)
		return true;
	failure_set(failure, REASON_TOO_LARGE, limits[section].too_long);
	if (section == HTTP1_REQUEST && scan->lines == 0)
		failure->status = 414;
	return false;
}

/*
 * The next line without its CRLF; empty at the end of the section. A bare LF stays in the line,
 * which is then refused like one with any other control character.
 */
static struct slice next_line(struct slice *rest)
{
	struct slice whole = *rest, line;

	slice_cut(rest, '\n', &line);
	return slice_head(whole,
	                  slice_ends_with(line, SLICE("\r")) ? line.length - 1 : line.length + 1);
}

static bool split_field(struct slice line, struct field *field, struct failure *failure)
{
	if (line.data[0] == ' ' || line.data[0] == '\t')
		return failure_malformed(failure, "a field is folded over two lines");
	if (!slice_cut(&line, ':', &field->name))
		return failure_malformed(failure, "a field has no colon");
	field->value = slice_trim(line);
	return true;
}

static bool parse_version(struct slice text, struct http1_terms *terms, struct failure *failure)
{
	terms->old_version = slice_equal(text, SLICE("HTTP/1.0"));
	return terms->old_version || slice_equal(text, SLICE("HTTP/1.1")) ||
	       failure_malformed(failure, "the version is neither HTTP/1.0 nor HTTP/1.1");
}

/* The fields that only HTTP/1 has. */
struct hop {
	bool chunked, close, keep_alive, upgrade, websocket;
	struct slice named[CONNECTION_OPTIONS_MAX];
	size_t named_count;
};

static bool read_connection(struct hop *hop, struct slice list, struct failure *failure)
{
	for (struct slice option; list.length;) {
		slice_cut(&list, ',', &option);
		option = slice_trim(option);
		if (slice_equal_caseless(option, SLICE("close")))
			hop->close = true;
		else if (slice_equal_caseless(option, SLICE("keep-alive")))
			hop->keep_alive = true;
		else if (slice_equal_caseless(option, SLICE("upgrade")))
			hop->upgrade = true;
		else if (hop->named_count == COUNT_OF(hop->named))
			return failure_malformed(failure, "Connection names too many fields");
		else
			hop->named[hop->named_count++] = option;
	}
	return true;
}

static int64_t read_idle_limit(struct slice list)
{
	for (struct slice item; list.length;) {
		uint64_t seconds;
		slice_cut(&list, ',', &item);
		item = slice_trim(item);
		if (slice_take_prefix(&item, SLICE("timeout=")) && number_parse(item, INT32_MAX, &seconds))
			return (int64_t)seconds * SECOND;
	}
	return 0;
}

/* RFC 9110, 7.6.1. */
static void drop_named_fields(struct fields *fields, const struct hop *hop)
{
	size_t kept = 0;

	for (size_t i = 0; i < fields->count; i++) {
		bool named = false;
		for (size_t j = 0; j < hop->named_count; j++)
			named = named || slice_equal_caseless(fields->items[i].name, hop->named[j]);
		if (!named)
			fields->items[kept++] = fields->items[i];
	}
	fields->count = kept;
}

/* Sets `body` from the framing fields, or to `unframed` if there is none. */
static bool parse_fields(struct http1_text text, enum body unframed, struct message *message,
                         struct http1_terms *terms, struct failure *failure)
{
	struct hop hop = {0};

	message->fields.items = ARENA_NEW(text.arena, struct field, text.lines);
	for (struct slice line; (line = next_line(&text.bytes)).length;) {
		struct field field;
		enum field_role role;
		if (!split_field(line, &field, failure) ||
		    !message_add_field(message, field, &role, failure) ||
		    (role == FIELD_CONNECTION && !read_connection(&hop, field.value, failure)))
			return false;
		if (role == FIELD_KEEP_ALIVE)
			terms->idle_limit = read_idle_limit(field.value);
		if (role == FIELD_UPGRADE)
			hop.websocket = slice_equal_caseless(field.value, SLICE("websocket"));
		if (role != FIELD_CODING)
			continue;
		if (hop.chunked || terms->old_version ||
		    !slice_equal_caseless(field.value, SLICE("chunked")))
			return failure_malformed(failure, "the only transfer coding is one HTTP/1.1 `chunked`");
		hop.chunked = true;
	}
	if (hop.chunked && message->has_length)
		return failure_malformed(failure, "Content-Length stands beside Transfer-Encoding");

	drop_named_fields(&message->fields, &hop);
	message->websocket = hop.upgrade && hop.websocket && !terms->old_version;
	terms->persistent = !hop.close && (hop.keep_alive || !terms->old_version);
	if (message->has_length)
		message->body = message->length ? BODY_SIZED : BODY_NONE;
	else
		message->body = hop.chunked ? BODY_STREAMED : unframed;
	return true;
}

/* RFC 9112, 3.2. */
static bool parse_target(struct slice target, struct message *request, struct failure *failure)
{
	if (slice_equal(request->method, SLICE("CONNECT"))) {
		request->authority = target;
		return true;
	}
	size_t mark = slice_find(target, SLICE("://"));
	if (mark < target.length && slice_is_token(slice_head(target, mark))) {
		request->scheme = slice_head(target, mark);
		target = slice_skip(target, mark + 3);
		size_t end = size_min(slice_find(target, SLICE("/")), slice_find(target, SLICE("?")));
		if (end == 0)
			return failure_malformed(failure, "the URL has no host");
		request->authority = slice_head(target, end);
		target = slice_skip(target, end);
	}
	return message_set_resource(request, target, failure);
}

bool http1_parse_request(struct http1_text text, struct message *request, struct http1_terms *terms,
                         struct failure *failure)
{
	struct slice line = next_line(&text.bytes), method, target;

	if (!slice_cut(&line, ' ', &method) || !slice_is_token(method) ||
	    !slice_cut(&line, ' ', &target))
		return failure_malformed(failure, "the request line is not METHOD TARGET VERSION");
	request->method = method;
	if (!parse_version(line, terms, failure) || !parse_target(target, request, failure) ||
	    !parse_fields(text, BODY_NONE, request, terms, failure))
		return false;

	if (slice_equal(method, SLICE("CONNECT")))
		return request->body == BODY_NONE || failure_malformed(failure, "a CONNECT has a body");
	return request->has_host || terms->old_version || failure_malformed(failure, "Host is missing");
}

static bool parse_strict_response(struct http1_text text, struct slice request_method,
                                  struct message *response, struct http1_terms *terms,
                                  struct failure *failure)
{
	struct slice line = next_line(&text.bytes), version, digits;
	uint64_t status;

	slice_cut(&line, ' ', &version);
	slice_cut(&line, ' ', &digits);
	if (digits.length != 3 || !number_parse(digits, 999, &status) || status < 100 ||
	    !field_text_is_valid(line))
		return failure_malformed(failure, "the status line is not VERSION STATUS PHRASE");
	response->status = (unsigned)status;
	response->phrase = line;
	if (!parse_version(version, terms, failure) ||
	    !parse_fields(text, BODY_UNMARKED, response, terms, failure))
		return false;

	/*
	 * The origin may still send the body that it announces, which must not be read as the next
	 * answer.
	 */
	terms->untidy =
		(status < 200 || status == 204) && (response->length || response->body == BODY_STREAMED);
	if (response_is_bodiless(response->status, request_method))
		response->body = BODY_NONE;
	if (status == 101)
		response->body = BODY_UNMARKED;
	else
		response->websocket = false;
	if (status < 200 || status == 204)
		response->has_length = false;
	if (response->body == BODY_UNMARKED)
		terms->persistent = false;
	return true;
}

bool http1_parse_response(struct http1_text text, struct slice request_method,
                          struct message *response, struct http1_terms *terms,
                          struct failure *failure)
{
	if (parse_strict_response(text, request_method, response, terms, failure))
		return true;
	*response = (struct message){0};
	*terms = (struct http1_terms){0};
	if (!http1_tidy_head(&text.bytes, text.arena, request_method, failure) ||
	    !parse_strict_response(text, request_method, response, terms, failure))
		return false;
	terms->untidy = true;
	return true;
}

bool http1_parse_trailers(struct http1_text text, struct fields *trailers, struct failure *failure)
{
	if (text.lines)
		trailers->items = ARENA_NEW(text.arena, struct field, text.lines);
	for (struct slice line; (line = next_line(&text.bytes)).length;) {
		struct field field;
		if (!split_field(line, &field, failure) || !trailers_add_field(trailers, field, failure))
			return false;
	}
	return true;
}
