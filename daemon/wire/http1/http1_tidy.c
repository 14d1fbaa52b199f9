#include "daemon/wire/http1/http1_tidy.h"

#include "base/buffer.h"
#include "base/text/number.h"

/* Each line grows by two bytes at most. */
enum {
	TIDIED_MAX = 2 * RESPONSE_HEAD_MAX
};

/* What all the Content-Length and Transfer-Encoding fields say together. */
struct framing {
	bool has_length, chunked;
	uint64_t length;
};

/* The next line without its LF or CRLF. */
static struct slice take_line(struct slice *rest)
{
	struct slice line;

	slice_cut(rest, '\n', &line);
	return slice_head(line, line.length - slice_ends_with(line, SLICE("\r")));
}

/* Each control character becomes a space (RFC 9110, 5.5). */
static void add_text(struct buffer *out, struct slice text)
{
	for (size_t i = 0; i < text.length; i++) {
		struct slice byte = slice_make(text.data + i, 1);
		buffer_add(out, field_text_is_valid(byte) ? byte : SLICE(" "));
	}
}

/* Adds a value and the lines that continue it, with one space for each fold (RFC 9112, 5.2). */
static void unfold(struct buffer *out, struct slice first, struct slice *rest)
{
	add_text(out, slice_trim(first));
	while (slice_starts_with(*rest, SLICE(" ")) || slice_starts_with(*rest, SLICE("\t"))) {
		buffer_add_byte(out, ' ');
		add_text(out, slice_trim(take_line(rest)));
	}
}

/*
 * Whether a client that ignores the stray bytes in this invalid name would take it for a field that
 * changes how the body is read.
 */
static bool resembles_body_field(struct slice name)
{
	char storage[sizeof "Transfer-Encoding"];
	struct buffer letters = buffer_fixed(storage, sizeof storage);

	for (size_t i = 0; i < name.length; i++)
		if (slice_is_token(slice_make(name.data + i, 1)))
			buffer_add_byte(&letters, name.data[i]);
	return slice_is_listed(buffer_slice(&letters),
	                       "Content-Length Transfer-Encoding Content-Encoding");
}

/* RFC 9110, 8.6. */
static bool read_lengths(struct framing *framing, struct slice list, struct failure *failure)
{
	for (bool more = true; more;) {
		struct slice item;
		uint64_t length;
		more = slice_cut(&list, ',', &item);
		if (!number_parse(slice_trim(item), INT64_MAX, &length))
			return failure_malformed(failure, "Content-Length is not a number");
		if (framing->has_length && length != framing->length)
			return failure_malformed(failure, "it has two lengths that disagree");
		framing->has_length = true;
		framing->length = length;
	}
	return true;
}

/* keymoat offers no transfer coding but chunked, and clients differ on decoding any other. */
static bool read_codings(struct framing *framing, struct slice list, struct failure *failure)
{
	for (struct slice item; list.length;) {
		slice_cut(&list, ',', &item);
		item = slice_trim(item);
		if (slice_equal_caseless(item, SLICE("chunked")))
			framing->chunked = true;
		else if (item.length &&
		         (framing->chunked || !slice_equal_caseless(item, SLICE("identity"))))
			return failure_malformed(failure, "it has a transfer coding other than `chunked`");
	}
	return true;
}

/* Framing fields go to `framing`, or are dropped if that is NULL. */
static bool add_field(struct buffer *out, struct field field, struct framing *framing,
                      struct failure *failure)
{
	switch (field_role(field.name)) {
	case FIELD_LENGTH:
		return !framing || read_lengths(framing, field.value, failure);
	case FIELD_CODING:
		return !framing || read_codings(framing, field.value, failure);
	case FIELD_HOST:
	case FIELD_PROXY_CREDENTIALS:
		return true; /* these mean nothing in an answer, however often it has them */
	default:
		buffer_format(out, "%.*s:%.*s\r\n", SLICE_ARGS(field.name), SLICE_ARGS(field.value));
		return true;
	}
}

static bool add_fields(struct buffer *out, struct slice rest, struct framing *framing,
                       struct failure *failure)
{
	for (struct slice line; (line = take_line(&rest)).length;) {
		SCOPED(buffer_release) struct buffer value = buffer_growing(TIDIED_MAX);
		struct slice name;

		if (line.data[0] == '\r')
			return failure_malformed(failure, "a stray carriage return could end the fields");
		bool has_colon = slice_cut(&line, ':', &name);
		unfold(&value, line, &rest);
		/*
		 * Only the blanks before the colon are removed. An indented first line is not a field (RFC
		 * 9112, 2.2).
		 */
		if (slice_is_token(slice_head(name, 1)))
			name = slice_trim(name);
		if (has_colon && slice_is_token(name)) {
			if (!add_field(out, (struct field){name, buffer_slice(&value)}, framing, failure))
				return false;
		} else if (framing && resembles_body_field(name)) {
			return failure_malformed(failure, "a field that describes the body has a bad name");
		}
	}
	return true;
}

/* A line that does not start with a version and three digits is left for the parser to refuse. */
static void add_status_line(struct buffer *out, struct slice line, bool chunked)
{
	struct slice version = slice_head(line, sizeof "HTTP/1.1" - 1);
	struct slice rest = slice_skip(line, version.length), status = slice_trim(rest);
	struct slice phrase = slice_skip(status, 3);

	if (!slice_starts_with(version, SLICE("HTTP/1.")) || !rest.length ||
	    ascii_is_digit(rest.data[0]) || !ascii_is_digit(version.data[version.length - 1]) ||
	    (phrase.length && ascii_is_digit(phrase.data[0]))) {
		add_text(out, line);
		return;
	}
	/* A later minor version is read as 1.1 (RFC 9110, 2.5), and so is a chunked 1.0. */
	bool is_old = slice_equal(version, SLICE("HTTP/1.0")) && !chunked;
	buffer_add_text(out, is_old ? "HTTP/1.0 " : "HTTP/1.1 ");
	add_text(out, slice_head(status, 3));
	buffer_add_byte(out, ' ');
	add_text(out, slice_trim(phrase));
}

bool http1_tidy_head(struct slice *text, struct arena *arena, struct slice request_method,
                     struct failure *failure)
{
	SCOPED(buffer_release) struct buffer fields = buffer_growing(TIDIED_MAX);
	SCOPED(buffer_release) struct buffer head = buffer_growing(TIDIED_MAX);
	struct slice rest = *text, status_line = {0};
	struct framing framing = {0};

	while (rest.length && !status_line.length)
		status_line = take_line(&rest);
	/* The body of an answer to CONNECT is never read, and a successful answer has none. */
	bool is_framed = !slice_equal(request_method, SLICE("CONNECT"));
	if (!add_fields(&fields, rest, is_framed ? &framing : NULL, failure))
		return false;

	add_status_line(&head, status_line, framing.chunked);
	buffer_add(&head, SLICE("\r\n"));
	buffer_add(&head, buffer_slice(&fields));
	/* Chunks override a length (RFC 9112, 6.3). */
	if (framing.chunked) {
		buffer_add(&head, SLICE("Transfer-Encoding:chunked\r\n"));
	} else if (framing.has_length) {
		buffer_add(&head, SLICE("Content-Length:"));
		buffer_add_decimal(&head, framing.length);
		buffer_add(&head, SLICE("\r\n"));
	}
	buffer_add(&head, SLICE("\r\n"));
	*text = arena_copy(arena, buffer_slice(&head));
	return true;
}

bool http1_tidy_trailers(struct slice *text, struct arena *arena, struct failure *failure)
{
	SCOPED(buffer_release) struct buffer fields = buffer_growing(TIDIED_MAX);

	if (!add_fields(&fields, *text, NULL, failure))
		return false;
	buffer_add(&fields, SLICE("\r\n"));
	*text = arena_copy(arena, buffer_slice(&fields));
	return true;
}
