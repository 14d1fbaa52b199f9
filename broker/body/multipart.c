/*
 * Finds the names of the parts of a multipart body (RFC 7578). Servers differ on where a delimiter
 * may appear and on which field names a part, so this reader accepts a delimiter anywhere and
 * checks every such field.
 */
#include "broker/body/parameters.h"

enum {
	BOUNDARY_MAX = 256,
	HEAD_MAX = 16 * 1024,
	STEP = 4096,
};

/* Moves `*text` to just after the next `word`. */
static bool skip_past(struct slice *text, struct slice word)
{
	size_t at = slice_find_caseless(*text, word);
	bool is_found = at < text->length;

	*text = slice_skip(*text, at + word.length);
	return is_found;
}

static size_t length_before(struct slice text, struct slice stops)
{
	size_t length = 0;

	while (length < text.length && !slice_has(stops, text.data[length]))
		length++;
	return length;
}

/* Takes a parameter's value, quoted or not. Returns false if servers could read it differently. */
static bool take_value(struct slice *text, struct slice *value)
{
	bool is_quoted = slice_take_prefix(text, SLICE("\""));
	struct slice stops = is_quoted ? SLICE("\"\\\r\n") : SLICE(";\"'\\,()<>@ \t\r\n");

	*value = slice_head(*text, length_before(*text, stops));
	*text = slice_skip(*text, value->length);
	if (is_quoted && !slice_take_prefix(text, SLICE("\"")))
		return false;
	return text->length == 0 || slice_has(SLICE(";\r\n"), text->data[0]);
}

/* Rack takes the last "boundary=" in the type, and PHP prefers a "boundary" in lower case. */
static bool hides_boundary(struct slice content_type, struct slice boundary)
{
	struct slice before = slice_head(content_type, (size_t)(boundary.data - content_type.data));
	bool is_lower_case = slice_find(before, SLICE("boundary")) < before.length;

	return skip_past(&boundary, is_lower_case ? SLICE("boundary=") : SLICE("boundary"));
}

bool multipart_reader_begin(struct multipart_reader *reader, struct slice content_type)
{
	struct slice rest = content_type, boundary;

	reader->delimiter = buffer_growing(BOUNDARY_MAX);
	reader->pending = buffer_growing(HEAD_MAX + STEP);
	if (!skip_past(&rest, SLICE("boundary")) || !slice_take_prefix(&rest, SLICE("=")) ||
	    !take_value(&rest, &boundary) || skip_past(&rest, SLICE("boundary")) ||
	    hides_boundary(content_type, boundary))
		return false;
	buffer_add_text(&reader->delimiter, "--");
	buffer_add(&reader->delimiter, boundary);
	return boundary.length && length_before(boundary, SLICE(";,%")) == boundary.length &&
	       slice_trim(boundary).length == boundary.length && !reader->delimiter.overflowed;
}

static enum reason judge_name(struct slice name, const struct parameter_judge *judge)
{
	return judge->wants(judge, name) ? judge->judge(judge, NULL) : REASON_NONE;
}

/*
 * Refuses a name that is encoded (RFC 2047) or continued (RFC 2231): only some servers decode it.
 */
static enum reason read_name_parameters(struct slice line, const struct parameter_judge *judge)
{
	const struct slice word = SLICE("name");
	enum reason reason = REASON_NONE;

	for (struct slice rest = line, name; reason == REASON_NONE && skip_past(&rest, word);) {
		size_t start = line.length - rest.length - word.length;
		if (start && !slice_has(SLICE(";: \t"), line.data[start - 1]))
			continue;
		struct slice after = slice_trim(rest);
		if (slice_starts_with(after, SLICE("*")))
			return REASON_MALFORMED;
		if (!slice_take_prefix(&after, SLICE("=")))
			continue;
		/* Some servers end an unquoted name at the first byte that is not valid in a token. */
		struct slice ends = slice_starts_with(after, SLICE("\"")) ? SLICE("") : SLICE("/:?={}");
		if (!take_value(&after, &name) || slice_find(name, SLICE("=?")) < name.length ||
		    length_before(name, ends) < name.length)
			return REASON_MALFORMED;
		reason = judge_name(name, judge);
	}
	return reason;
}

/* If a part has no name, Rack uses its Content-ID as the name, or else its Content-Type. */
static enum reason read_line(struct slice line, const struct parameter_judge *judge)
{
	static const struct slice fields[] = {SLICE_INIT("content-id:"), SLICE_INIT("content-type:")};
	enum reason reason = read_name_parameters(line, judge);

	for (size_t i = 0; i < COUNT_OF(fields); i++)
		for (struct slice rest = line; reason == REASON_NONE && skip_past(&rest, fields[i]);)
			reason =
				slice_trim(rest).length ? judge_name(slice_trim(rest), judge) : REASON_MALFORMED;
	return reason;
}

/*
 * `head` starts just after a delimiter. Text with no colon, as after the last part, has no field.
 */
static enum reason read_head(const struct multipart_reader *reader, struct slice head,
                             const struct parameter_judge *judge)
{
	enum reason reason = REASON_NONE;

	if (!slice_has(head, ':'))
		return REASON_NONE;
	if (slice_find(head, buffer_slice(&reader->delimiter)) < head.length)
		return REASON_MALFORMED;
	for (bool is_first = true; reason == REASON_NONE && head.length; is_first = false) {
		struct slice line;
		slice_cut(&head, '\n', &line);
		line.length -= slice_ends_with(line, SLICE("\r"));

		/* PHP joins a line that is indented, or has no colon, to the one before it. */
		bool is_joined = !is_first && line.length &&
		                 (!slice_has(line, ':') || slice_has(SLICE(" \t\v\f"), line.data[0]));
		bool has_odd_space = length_before(line, SLICE("\r\v\f\0")) < line.length;
		reason = is_joined || has_odd_space ? REASON_MALFORMED : read_line(line, judge);
	}
	return reason;
}

/*
 * Rack reads past an empty head, so a head ends only at an empty line that follows a field. Rack
 * also reads past bare line feeds. Those end a head only if the delimiter's line ended in one too,
 * because Rack does not recognise such a delimiter.
 */
static size_t find_end_of_head(struct slice text)
{
	size_t at = slice_find(text, SLICE("\n"));
	bool has_crlf = slice_ends_with(slice_head(text, at), SLICE("\r"));

	at += slice_find(slice_skip(text, at), SLICE(":"));
	return at + slice_find(slice_skip(text, at), has_crlf ? SLICE("\r\n\r\n") : SLICE("\n\n"));
}

/* For `gives_values`: a wanted name is noted here, and its value is judged at the part's end. */
struct deferring_judge {
	struct parameter_judge judge;
	const struct parameter_judge *caller;
	struct multipart_reader *reader;
};

static bool defer(const struct parameter_judge *judge, struct slice name)
{
	const struct deferring_judge *deferring = (const struct deferring_judge *)judge;

	deferring->reader->is_wanted |= deferring->caller->wants(deferring->caller, name);
	return false;
}

/* `text` runs from the end of a part's head to the next delimiter, or as far as it has come. */
static enum reason give_value(struct multipart_reader *reader, struct slice text,
                              const struct parameter_judge *judge)
{
	bool is_plain = text.length <= PARAMETER_TEXT_MAX &&
	                slice_take_prefix(&text, SLICE("\r\n\r\n")) &&
	                slice_ends_with(text, SLICE("\r\n"));

	reader->is_wanted = false;
	text.length -= is_plain ? strlen("\r\n") : 0;
	return judge->judge(judge, is_plain ? &text : NULL);
}

static enum reason read_pending(struct multipart_reader *reader,
                                const struct parameter_judge *judge)
{
	const struct deferring_judge deferring = {{.wants = defer}, judge, reader};
	struct slice delimiter = buffer_slice(&reader->delimiter);
	enum reason reason = REASON_NONE;

	while (reason == REASON_NONE) {
		struct slice text = buffer_slice(&reader->pending);
		size_t end = reader->is_in_head ? find_end_of_head(text) : slice_find(text, delimiter);
		if (reader->is_in_head && end > HEAD_MAX)
			return REASON_MALFORMED;
		if (reader->is_wanted && (end < text.length || end > PARAMETER_TEXT_MAX + BOUNDARY_MAX))
			reason = give_value(reader, slice_head(text, end), judge);
		if (end == text.length) {
			if (!reader->is_in_head && !reader->is_wanted)
				buffer_consume(&reader->pending, end - size_min(end, delimiter.length - 1));
			break;
		}
		if (reader->is_in_head)
			reason = read_head(reader, slice_head(text, end),
			                   reader->gives_values ? &deferring.judge : judge);
		buffer_consume(&reader->pending, reader->is_in_head ? end : end + delimiter.length);
		reader->is_in_head = !reader->is_in_head;
	}
	return reason;
}

enum reason multipart_reader_feed(struct multipart_reader *reader, const struct slice *data,
                                  const struct parameter_judge *judge)
{
	enum reason reason = REASON_NONE;

	if (!data && reader->is_wanted)
		return judge->judge(judge, NULL);
	if (!data)
		return reader->is_in_head ? read_head(reader, buffer_slice(&reader->pending), judge)
		                          : REASON_NONE;
	for (struct slice rest = *data; reason == REASON_NONE && rest.length;
	     rest = slice_skip(rest, STEP)) {
		buffer_add(&reader->pending, slice_head(rest, STEP));
		reason = read_pending(reader, judge);
	}
	return reason;
}

void multipart_reader_release(struct multipart_reader *reader)
{
	buffer_release(&reader->delimiter);
	buffer_release(&reader->pending);
}
