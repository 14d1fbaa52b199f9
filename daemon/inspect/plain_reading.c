#include "daemon/inspect/plain_reading.h"

#include "base/json/reader.h"
#include "daemon/wire/http/content.h"

#include <ctype.h>

/* These include byte order marks and NUL, since some parsers detect UTF-16 and UTF-32. */
static const struct slice blanks = SLICE_INIT(" \t\r\n\0\xef\xbb\xbf\xfe\xff");

static struct slice skip_all(struct slice text, struct slice skipped)
{
	while (text.length && slice_has(skipped, text.data[0]))
		text = slice_skip(text, 1);
	return text;
}

/* Whether the text is JSON up to an object's first key. Some parsers ignore what follows. */
static bool starts_as_json(struct slice text)
{
	struct json_reader reader = {0};
	enum json_token last = JSON_TOKEN_NONE;
	bool may_go_on = text.length >= PLAIN_READING_START;

	text = skip_all(text, blanks);
	if (text.length && !slice_has(SLICE("[{"), text.data[0]))
		return false;
	for (; text.length; text = skip_all(text, blanks)) {
		struct json_event event = json_reader_skim(&reader, &text);
		if (event.token == JSON_TOKEN_STRING && last == JSON_TOKEN_OBJECT)
			return true;
		if (event.token == JSON_TOKEN_OTHER && event.text.data[0] != ',')
			return false;
		last = event.token;
	}
	return may_go_on;
}

/* Whether the text starts with a length in four hexadecimal digits, followed by printable text. */
static bool starts_as_packet_line(struct slice text)
{
	for (size_t i = 0; i < size_min(text.length, 8); i++)
		if (!(i < 4 ? isxdigit((uint8_t)text.data[i]) : isprint((uint8_t)text.data[i])))
			return false;
	return text.length > 0;
}

/*
 * Whether the text starts with a comment, a selection, a description or a keyword. The shortest
 * keyword has four letters.
 */
static bool starts_as_graphql(struct slice text)
{
	size_t letters = 0;
	bool may_go_on = text.length >= PLAIN_READING_START;

	text = skip_all(text, SLICE(" \t\r\n,\xef\xbb\xbf"));
	while (letters < text.length && islower((uint8_t)text.data[letters]))
		letters++;
	return letters >= 4 || (may_go_on && letters == text.length) ||
	       (text.length && slice_has(SLICE("#{\""), text.data[0]));
}

bool plain_reading_exists(const struct message *request, struct slice sent)
{
	return starts_as_json(sent) || starts_as_packet_line(sent) ||
	       (content_is_utf8(request, "application/graphql") && starts_as_graphql(sent));
}
