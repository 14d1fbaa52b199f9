#include "daemon/audit/show/notes.h"

#include "base/codec/encoding.h"
#include "daemon/audit/read/scan.h"

enum {
	NOTES_MAX = 8,
	ITEMS_MAX = 3,
	VALUE_MAX = 80,
};

void audit_add_word(struct buffer *out, struct slice word)
{
	struct slice part;

	while (slice_cut(&word, ' ', &part)) {
		printable_encode(out, part);
		buffer_add_text(out, "\\x20");
	}
	printable_encode(out, part);
}

void audit_add_note(struct buffer *out, const char *label, struct slice value)
{
	if (!value.length)
		return;
	buffer_add_byte(out, ' ');
	buffer_add_text(out, label);
	audit_add_word(out, value);
}

/* A string is shown decoded. Any other value is shown as its JSON text. */
static void add_value(struct buffer *out, struct slice value)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct slice rest = value, text;

	if (!scan_string(&rest, &arena, &text))
		text = value;
	audit_add_word(out, slice_head(text, VALUE_MAX));
	if (text.length > VALUE_MAX)
		buffer_add_text(out, "...");
}

static void add_items(struct buffer *out, struct slice array)
{
	size_t count = 0;

	for (struct slice item; scan_item(&array, &item); count++) {
		if (count >= ITEMS_MAX)
			continue;
		buffer_add_text(out, count ? "," : "");
		add_value(out, item);
	}
	if (count > ITEMS_MAX)
		buffer_format(out, ",+%zu", count - ITEMS_MAX);
}

static void add_member(struct buffer *out, struct slice section, struct slice key,
                       struct slice value, size_t *count)
{
	if (++*count > NOTES_MAX)
		return;
	buffer_add_byte(out, ' ');
	if (section.length) {
		add_value(out, section);
		buffer_add_byte(out, '.');
	}
	add_value(out, key);
	buffer_add_byte(out, '=');
	if (value.data[0] == '[')
		add_items(out, value);
	else
		add_value(out, value);
}

void audit_add_detail(struct buffer *out, struct slice detail)
{
	size_t count = 0;

	for (struct slice key, value; scan_member(&detail, &key, &value);) {
		if (value.data[0] != '{') {
			add_member(out, (struct slice){0}, key, value, &count);
			continue;
		}
		for (struct slice name, inner; scan_member(&value, &name, &inner);)
			add_member(out, key, name, inner, &count);
	}
	if (count > NOTES_MAX)
		buffer_add_text(out, " ...");
}
