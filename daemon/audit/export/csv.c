#include "daemon/audit/export/csv.h"

#include "base/codec/encoding.h"
#include "daemon/audit/show/values.h"

#include <inttypes.h>

/*
 * A quote mark is put before the start of a formula. In some locales a spreadsheet splits at
 * semicolons even inside quotes, so a cell can also start after a semicolon.
 */
static void add_text(struct buffer *out, struct slice text)
{
	SCOPED(buffer_release) struct buffer shown = buffer_growing(SIZE_MAX / 2);
	bool may_start = true;

	if (!text.length)
		return;
	printable_encode(&shown, text);
	text = buffer_slice(&shown);
	buffer_add_byte(out, '"');
	for (const char *c = text.data; c < text.data + text.length; c++) {
		if (may_start && slice_has(SLICE("=+-@"), *c))
			buffer_add_byte(out, '\'');
		if (*c == '"')
			buffer_add_byte(out, '"');
		buffer_add_byte(out, *c);
		may_start = *c == ';' || (may_start && (*c == ' ' || *c == '"'));
	}
	buffer_add_byte(out, '"');
}

static void add_names(struct buffer *out, struct audit_names names)
{
	SCOPED(buffer_release) struct buffer words = buffer_growing(SIZE_MAX / 2);

	for (size_t i = 0; i < names.count; i++) {
		buffer_add_text(&words, i ? " " : "");
		buffer_add(&words, names.items[i]);
	}
	add_text(out, buffer_slice(&words));
}

static void add_cell(struct buffer *out, const struct audit_entry *call,
                     const struct audit_field *field)
{
	struct audit_value value = audit_value_of(call, field);

	if (!value.is_set)
		return;
	if (value.text.length)
		add_text(out, value.text);
	else if (field->type == AUDIT_TYPE_NAMES)
		add_names(out, value.names);
	else if (field->type == AUDIT_TYPE_DURATION)
		buffer_format(out, "%" PRIu64 ".%03" PRIu64, value.number / 1000, value.number % 1000);
	else
		buffer_add_decimal(out, value.number);
}

static void end_cell(struct buffer *out, size_t column)
{
	buffer_add_text(out, column + 1 < COUNT_OF(audit_fields_by_column) ? "," : "\r\n");
}

void csv_add_heading(struct buffer *out)
{
	for (size_t i = 0; i < COUNT_OF(audit_fields_by_column); i++) {
		buffer_add_text(out, audit_fields_by_column[i].name);
		end_cell(out, i);
	}
}

void csv_add_call(struct buffer *out, const struct audit_entry *call)
{
	for (size_t i = 0; i < COUNT_OF(audit_fields_by_column); i++) {
		add_cell(out, call, &audit_fields_by_column[i]);
		end_cell(out, i);
	}
}
