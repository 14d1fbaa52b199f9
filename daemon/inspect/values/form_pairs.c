#include "daemon/inspect/values/form_pairs.h"

#include "base/codec/form.h"

static void add(struct form_text *text, char c)
{
	if (text->length < sizeof text->bytes)
		text->bytes[text->length++] = c;
}

static void report(struct form_pairs *pairs, struct form_text *name, struct slice value,
                   bool is_doubtful)
{
	SCOPED(buffer_release) struct buffer name_room = {0};
	SCOPED(buffer_release) struct buffer value_room = {0};

	pairs->has_long_name |= name->length == sizeof name->bytes;
	if (name->length)
		pairs->take(pairs, &(struct form_pair){
							   form_decode(slice_make(name->bytes, name->length), &name_room),
							   form_decode(value, &value_room), is_doubtful});
	name->length = 0;
}

/* Follows the reading in which a semicolon ends a parameter. */
static void take_for_later_name(struct form_pairs *pairs, char c)
{
	if (c == ';' && !pairs->follows_semicolon && !pairs->is_in_value)
		pairs->later_name = pairs->name;
	if (c == ';' || c == '=') {
		report(pairs, &pairs->later_name, SLICE(""), true);
		pairs->follows_semicolon |= c == ';';
		pairs->is_in_later_value = c == '=';
	} else if (pairs->follows_semicolon && !pairs->is_in_later_value) {
		add(&pairs->later_name, c);
	}
}

void form_pairs_feed(struct form_pairs *pairs, struct slice text)
{
	for (size_t i = 0; i < text.length; i++) {
		char c = text.data[i];

		if (c == '&') {
			form_pairs_finish(pairs);
			continue;
		}
		take_for_later_name(pairs, c);
		if (c == '=' && !pairs->is_in_value)
			pairs->is_in_value = true;
		else
			add(pairs->is_in_value ? &pairs->value : &pairs->name, c);
	}
}

void form_pairs_finish(struct form_pairs *pairs)
{
	report(pairs, &pairs->name, slice_make(pairs->value.bytes, pairs->value.length), false);
	report(pairs, &pairs->later_name, SLICE(""), true);
	pairs->value.length = 0;
	pairs->is_in_value = pairs->follows_semicolon = pairs->is_in_later_value = false;
}
