/* Finds the parameters of a JSON body. */
#include "broker/body/parameters.h"

enum {
	ESCAPE_LENGTH = sizeof "\\u0000" - 1,
	RAW_TEXT_MAX = PARAMETER_TEXT_MAX * ESCAPE_LENGTH,
};

/* Like buffer_add(), but keeps as much as fits. */
static void add_some(struct buffer *out, struct slice text)
{
	buffer_add(out, slice_head(text, out->limit - buffer_length(out)));
}

/* Builds the next value's name from its key and the name of the enclosing object or array. */
static void name_member(struct json_parameter_reader *reader, const struct json_level *level,
                        struct slice raw, const struct parameter_judge *judge)
{
	char room[PARAMETER_TEXT_MAX];
	struct buffer key = buffer_fixed(room, sizeof room);

	json_unescape(&key, raw);
	buffer_truncate(&reader->name, level->name_length);
	add_some(&reader->name, SLICE("["));
	add_some(&reader->name, buffer_slice(&key));
	add_some(&reader->name, SLICE("]"));
	reader->is_wanted = judge->wants(judge, buffer_slice(&reader->name));
}

static void name_item(struct json_parameter_reader *reader, struct json_level *level,
                      const struct parameter_judge *judge)
{
	char room[sizeof "18446744073709551615"];
	struct buffer index = buffer_fixed(room, sizeof room);

	buffer_add_decimal(&index, level->next_index++);
	name_member(reader, level, buffer_slice(&index), judge);
}

static enum reason judge_scalar(const struct json_parameter_reader *reader, enum json_token token,
                                const struct parameter_judge *judge)
{
	char room[PARAMETER_TEXT_MAX];
	struct buffer decoded = buffer_fixed(room, sizeof room);
	struct slice raw = buffer_slice(&reader->text);

	if (token == JSON_TOKEN_WORD)
		return slice_equal(raw, SLICE("null")) ? REASON_NONE : judge->judge(judge, NULL);
	json_unescape(&decoded, raw);

	struct slice value = buffer_slice(&decoded);
	return judge->judge(judge, decoded.overflowed || raw.length == RAW_TEXT_MAX ? NULL : &value);
}

static enum reason take_event(struct json_parameter_reader *reader, struct json_event event,
                              const struct parameter_judge *judge)
{
	bool opens = event.token == JSON_TOKEN_OBJECT || event.token == JSON_TOKEN_ARRAY;
	size_t depth = reader->json.depth - opens;
	struct json_level *around = depth ? &reader->levels[depth - 1] : NULL;

	if (!reader->is_in_token) {
		buffer_truncate(&reader->text, 0);
		if (around && around->is_array)
			name_item(reader, around, judge);
	}
	reader->is_in_token = event.is_partial;
	if (opens) {
		reader->levels[depth] =
			(struct json_level){buffer_length(&reader->name), 0, event.token == JSON_TOKEN_ARRAY};
		return reader->is_wanted ? judge->judge(judge, NULL) : REASON_NONE;
	}
	if (event.token == JSON_TOKEN_KEY || reader->is_wanted)
		add_some(&reader->text, event.text);
	if (event.is_partial || !around)
		return REASON_NONE;
	if (event.token != JSON_TOKEN_KEY)
		return reader->is_wanted ? judge_scalar(reader, event.token, judge) : REASON_NONE;
	name_member(reader, around, buffer_slice(&reader->text), judge);
	return REASON_NONE;
}

/* Servers either refuse what follows the first document, or ignore it. */
static enum reason read_document(struct json_parameter_reader *reader, struct slice data,
                                 const struct parameter_judge *judge)
{
	enum reason reason = REASON_NONE;

	while (reason == REASON_NONE && data.length && reader->state == JSON_BODY_READING) {
		struct json_event event = json_reader_next(&reader->json, &data);
		if (event.token == JSON_TOKEN_INVALID || event.token == JSON_TOKEN_TOO_DEEP)
			return event.token == JSON_TOKEN_INVALID ? REASON_MALFORMED : REASON_TOO_LARGE;
		if (event.token != JSON_TOKEN_NONE && event.token != JSON_TOKEN_CLOSE)
			reason = take_event(reader, event, judge);
		if (json_reader_is_whole(&reader->json))
			reader->state = JSON_BODY_DONE;
	}
	return reason;
}

static enum reason begin_document(struct json_parameter_reader *reader,
                                  const struct parameter_judge *judge)
{
	bool has_brace = reader->state == JSON_BODY_BEFORE_KEY;

	reader->state = JSON_BODY_READING;
	reader->name = buffer_growing(PARAMETER_TEXT_MAX);
	reader->text = buffer_growing(RAW_TEXT_MAX);
	/* Python takes NULs to mean UTF-16 or UTF-32, and Ruby skips comments. */
	if (reader->is_nonstandard)
		return REASON_MALFORMED;
	return has_brace ? read_document(reader, SLICE("{"), judge) : REASON_NONE;
}

static enum json_comment step_comment(enum json_comment comment, char c)
{
	switch (comment) {
	case JSON_COMMENT_NONE:
		return c == '/' ? JSON_COMMENT_SLASH : JSON_COMMENT_NONE;
	case JSON_COMMENT_SLASH:
		return c == '*' ? JSON_COMMENT_BLOCK : JSON_COMMENT_LINE;
	case JSON_COMMENT_LINE:
		return c == '\n' ? JSON_COMMENT_NONE : JSON_COMMENT_LINE;
	default:
		if (c == '/' && comment == JSON_COMMENT_STAR)
			return JSON_COMMENT_NONE;
		return c == '*' ? JSON_COMMENT_STAR : JSON_COMMENT_BLOCK;
	}
}

/*
 * Called at a quote that follows a brace. A gRPC message starts with a NUL and a length, whose
 * bytes can be a brace and a quote by chance. JSON in UTF-16 or UTF-32 differs from such a prefix
 * by having a NUL directly before the quote.
 */
static bool is_grpc_prefix(const struct json_parameter_reader *reader)
{
	return reader->is_grpc && reader->has_nul && !reader->follows_nul;
}

/* Skips byte order marks, spaces and comments until it is clear whether the body is an object. */
static enum reason read_start(struct json_parameter_reader *reader, struct slice *data,
                              const struct parameter_judge *judge)
{
	for (; data->length; *data = slice_skip(*data, 1)) {
		char c = data->data[0];
		bool starts_key =
			c == '"' && reader->state == JSON_BODY_BEFORE_KEY && !is_grpc_prefix(reader);
		bool is_skipped = c == '\0' || c == '/' || reader->comment != JSON_COMMENT_NONE;
		reader->comment = step_comment(reader->comment, c);
		reader->is_nonstandard |= is_skipped;
		reader->follows_nul = c == '\0';
		reader->has_nul |= reader->follows_nul;
		if (is_skipped || slice_has(SLICE(" \t\r\n\xef\xbb\xbf\xfe\xff"), c))
			continue;
		if (c == '{' && reader->state == JSON_BODY_BEFORE_BRACE) {
			reader->state = JSON_BODY_BEFORE_KEY;
			continue;
		}
		if (reader->is_declared || starts_key)
			return begin_document(reader, judge);
		reader->state = JSON_BODY_DONE;
		break;
	}
	return REASON_NONE;
}

enum reason json_parameter_reader_feed(struct json_parameter_reader *reader,
                                       const struct slice *data,
                                       const struct parameter_judge *judge)
{
	/* A lenient server could complete a value that is cut short. */
	if (!data)
		return reader->state == JSON_BODY_READING && reader->is_wanted && reader->is_in_token
		           ? REASON_MALFORMED
		           : REASON_NONE;

	struct slice rest = *data;
	enum reason reason =
		reader->state < JSON_BODY_READING ? read_start(reader, &rest, judge) : REASON_NONE;
	return reason == REASON_NONE ? read_document(reader, rest, judge) : reason;
}

void json_parameter_reader_release(struct json_parameter_reader *reader)
{
	buffer_release(&reader->name);
	buffer_release(&reader->text);
}
