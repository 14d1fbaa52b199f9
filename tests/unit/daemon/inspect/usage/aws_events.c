#include "daemon/inspect/usage/aws_events.h"
#include "tests/unit/unit.h"

#define TYPE(length, name) "\x0b:event-type\x07\x00" length name
#define CHUNK SLICE_INIT(TYPE("\x05", "chunk"))
#define PLAIN SLICE_INIT(TYPE("\x08", "metadata"))
/* A header of each type but the string. */
#define OTHERS                                                                                     \
	"\1a\0\1b\1\1c\2.\1d\3..\1e\4....\1f\5........\1g\6\0\2..\1h\x08........"                      \
	"\1i\x09................"

static const struct {
	struct slice headers;
	const char *payload, *json; /* NULL if the message is invalid */
} messages[] = {
	{PLAIN, "{\"usage\":{\"bytes\":\"e30=\"}}", "{\"usage\":{\"bytes\":\"e30=\"}}"},
	{PLAIN, "", ""},
	{SLICE_INIT(""), "{}", "{}"},
	{CHUNK, "{\"bytes\":\"eyJhIjoxfQ==\",\"p\":\"abcd\"}", "{\"a\":1}"},
	{CHUNK, "{\"p\":\"\",\"bytes\" : \"e30\"}", "{}"},
	{CHUNK, "{\"bytes\":\"Ij8\\/Ig==\"}", "\"??\""},
	{CHUNK, "{\"message\":\"e30=\"}", ""},
	{SLICE_INIT(OTHERS TYPE("\x05", "chunk")), "{\"bytes\":\"e30=\"}", "{}"},
	{CHUNK, "{\"bytes\":\"e3!=\"}", NULL},
	{SLICE_INIT("\1a\x0a"), "{}", NULL},
	{SLICE_INIT(TYPE("\x06", "chunk")), "{}", NULL},
};

static void add_message(struct buffer *out, struct slice headers, struct slice payload)
{
	buffer_add_number(out, 16 + headers.length + payload.length, 4);
	buffer_add_number(out, headers.length, 4);
	buffer_add_text(out, "sum1");
	buffer_add(out, headers);
	buffer_add(out, payload);
	buffer_add_text(out, "sum2");
}

/* Adds the JSON of each message and a bar. False if the stream is invalid. */
static bool read_stream(struct slice stream, size_t step, struct buffer *out)
{
	struct aws_events events = {0};

	for (; stream.length; stream = slice_skip(stream, step)) {
		for (struct slice piece = slice_head(stream, step); piece.length;) {
			char room[AWS_EVENTS_ROOM_MIN];
			struct buffer json = buffer_fixed(room, sizeof room);
			enum aws_events_result result = aws_events_step(&events, &piece, &json);
			if (result == AWS_EVENTS_INVALID)
				return false;
			buffer_add(out, buffer_slice(&json));
			buffer_add_text(out, result == AWS_EVENTS_MESSAGE_ENDS ? "|" : "");
		}
	}
	return true;
}

START_TEST(a_message_reads_the_same_however_it_arrives)
{
	SCOPED(buffer_release) struct buffer stream = buffer_growing(4096);
	SCOPED(buffer_release) struct buffer expected = buffer_growing(4096);

	for (int i = 0; i < 2; i++) {
		add_message(&stream, messages[_i].headers, slice_of(messages[_i].payload));
		buffer_format(&expected, "%s|", messages[_i].json ? messages[_i].json : "");
	}
	for (size_t step = 1; step <= buffer_length(&stream); step++) {
		SCOPED(buffer_release) struct buffer found = buffer_growing(4096);
		ck_assert(read_stream(buffer_slice(&stream), step, &found) == (messages[_i].json != NULL));
		if (messages[_i].json)
			ck_assert_str_eq(buffer_text(&found), buffer_text(&expected));
	}
}
END_TEST

START_TEST(a_head_has_a_limit)
{
	static const char value[AWS_EVENTS_HEAD_MAX];

	for (size_t size = AWS_EVENTS_HEAD_MAX - 1; size <= AWS_EVENTS_HEAD_MAX + 1; size++) {
		SCOPED(buffer_release) struct buffer headers = buffer_growing(4096);
		SCOPED(buffer_release) struct buffer stream = buffer_growing(4096);
		SCOPED(buffer_release) struct buffer found = buffer_growing(4096);

		buffer_add_text(&headers, "\1a\6");
		buffer_add_counted(&headers, slice_make(value, size - 12 - 5), 2);
		add_message(&stream, buffer_slice(&headers), SLICE("{}"));
		ck_assert(read_stream(buffer_slice(&stream), 100, &found) == (size <= AWS_EVENTS_HEAD_MAX));
	}
}
END_TEST

START_TEST(a_message_has_room_for_its_own_parts)
{
	SCOPED(buffer_release) struct buffer found = buffer_growing(4096);

	ck_assert(read_stream(SLICE("\0\0\0\x10\0\0\0\0sum1sum2"), 100, &found));
	ck_assert(!read_stream(SLICE("\0\0\0\x0f\0\0\0\0sum1sum"), 100, &found));
	ck_assert(!read_stream(SLICE("\0\0\0\x10\xff\xff\xff\xffsum1sum2"), 100, &found));
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, a_message_reads_the_same_however_it_arrives, messages);
	tcase_add_test(tests, a_head_has_a_limit);
	tcase_add_test(tests, a_message_has_room_for_its_own_parts);
}
