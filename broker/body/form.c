/* Finds the parameters of a URL-encoded form. */
#include "base/text/name.h"
#include "base/text/number.h"
#include "broker/body/parameters.h"

/* In a name, a run of separators keeps one of each kind, so padding cannot overflow `text`. */
static bool repeats_separator(const struct form_reader *reader, char c)
{
	if (reader->state != FORM_IN_NAME || !name_is_separator(c))
		return false;
	for (size_t i = size_min(reader->length, sizeof reader->text);
	     i-- > 0 && name_is_separator(reader->text[i]);)
		if (reader->text[i] == c)
			return true;
	return false;
}

static void keep(struct form_reader *reader, char c)
{
	if (reader->length > sizeof reader->text || repeats_separator(reader, c))
		return;
	if (reader->length < sizeof reader->text)
		reader->text[reader->length] = c;
	reader->length++;
}

/* An incomplete escape is kept as literal text. */
static void flush_escape(struct form_reader *reader)
{
	for (size_t i = 0; i < reader->escape_length; i++)
		keep(reader, reader->escape[i]);
	reader->escape_length = 0;
}

static void decode(struct form_reader *reader, char c)
{
	if (reader->escape_length && number_digit(c) < 0)
		flush_escape(reader);
	if (reader->escape_length == 0 && c != '%') {
		keep(reader, (char)(c == '+' ? ' ' : c));
		return;
	}
	reader->escape[reader->escape_length++] = c;
	if (reader->escape_length == sizeof reader->escape) {
		reader->escape_length = 0;
		keep(reader, (char)(number_digit(reader->escape[1]) * 16 + number_digit(c)));
	}
}

/* Returns the name or value read so far, and starts the next one. */
static struct slice take_text(struct form_reader *reader, bool *is_cut)
{
	flush_escape(reader);

	struct slice text = slice_make(reader->text, size_min(reader->length, sizeof reader->text));
	*is_cut = reader->length > sizeof reader->text;
	reader->length = 0;
	return text;
}

static enum reason end_pair(struct form_reader *reader, const struct parameter_judge *judge)
{
	bool is_wanted = reader->state == FORM_IN_WANTED_VALUE, is_cut;
	struct slice value = take_text(reader, &is_cut);

	reader->state = FORM_IN_NAME;
	return is_wanted ? judge->judge(judge, is_cut ? NULL : &value) : REASON_NONE;
}

static void end_name(struct form_reader *reader, const struct parameter_judge *judge)
{
	bool is_cut;
	struct slice name = take_text(reader, &is_cut);

	reader->follows_wanted_name = reader->follows_wanted_name || judge->wants(judge, name);
	reader->state = reader->follows_wanted_name ? FORM_IN_WANTED_VALUE : FORM_IN_OTHER_VALUE;
}

/*
 * Most servers do not split at a semicolon: Express reads "[key];=a" and PHP reads "key%00;=a" as
 * key=a. So after a wanted name, each value up to the next "&" is wanted.
 */
static enum reason take_separator(struct form_reader *reader, char separator,
                                  const struct parameter_judge *judge)
{
	if (separator == ';' && reader->state == FORM_IN_NAME)
		end_name(reader, judge);
	reader->follows_wanted_name &= separator == ';';
	return end_pair(reader, judge);
}

enum reason form_reader_feed(struct form_reader *reader, const struct slice *data,
                             const struct parameter_judge *judge)
{
	enum reason reason = data ? REASON_NONE : end_pair(reader, judge);

	for (size_t i = 0; data && i < data->length && reason == REASON_NONE; i++) {
		char c = data->data[i];
		if (c == '&' || c == ';')
			reason = take_separator(reader, c, judge);
		else if (c == '=' && reader->state == FORM_IN_NAME)
			end_name(reader, judge);
		else if (reader->state != FORM_IN_OTHER_VALUE)
			decode(reader, c);
	}
	return reason;
}
