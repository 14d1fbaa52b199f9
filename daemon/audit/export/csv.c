#include "daemon/audit/export/csv.h"

#include "base/codec/encoding.h"

#include <inttypes.h>
#include <stddef.h>

/* Some locales split at semicolons whatever the quotes, so a cell may start after one too. */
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

typedef void cell_writer(struct buffer *out, const void *field, const struct audit_entry *call);

static void text(struct buffer *out, const void *field, const struct audit_entry *call)
{
	(void)call;
	add_text(out, *(const struct slice *)field);
}

static void ending(struct buffer *out, const void *field, const struct audit_entry *call)
{
	(void)field;
	add_text(out, call->ended.length ? call->ended : SLICE("unknown"));
}

static void names(struct buffer *out, const void *field, const struct audit_entry *call)
{
	SCOPED(buffer_release) struct buffer words = buffer_growing(SIZE_MAX / 2);
	const struct audit_names *list = field;

	(void)call;
	for (size_t i = 0; i < list->count; i++) {
		buffer_add_text(&words, i ? " " : "");
		buffer_add(&words, list->items[i]);
	}
	add_text(out, buffer_slice(&words));
}

static void nonzero(struct buffer *out, const void *field, const struct audit_entry *call)
{
	(void)call;
	if (*(const uint64_t *)field)
		buffer_add_decimal(out, *(const uint64_t *)field);
}

static void total(struct buffer *out, const void *field, const struct audit_entry *call)
{
	if (call->ended.length)
		buffer_add_decimal(out, *(const uint64_t *)field);
}

static void milliseconds(struct buffer *out, const void *field, const struct audit_entry *call)
{
	uint64_t microseconds = *(const uint64_t *)field;

	if (call->ended.length)
		buffer_format(out, "%" PRIu64 ".%03" PRIu64, microseconds / 1000, microseconds % 1000);
}

#define FIELD(name) #name, offsetof(struct audit_entry, name)

/* People refer to columns by number, so new ones go last. */
static const struct {
	const char *name;
	size_t offset;
	cell_writer *write;
} columns[] = {
	{FIELD(id), text},
	{FIELD(time), text},
	{FIELD(sandbox), text},
	{FIELD(labels), text},
	{FIELD(client), text},
	{FIELD(kind), text},
	{FIELD(verdict), text},
	{FIELD(reason), text},
	{FIELD(rule), text},
	{FIELD(rule_source), text},
	{FIELD(policy), text},
	{FIELD(method), text},
	{FIELD(scheme), text},
	{FIELD(host), text},
	{FIELD(port), nonzero},
	{FIELD(path), text},
	{FIELD(address), text},
	{FIELD(status), nonzero},
	{FIELD(sent), total},
	{FIELD(received), total},
	{"duration_ms", offsetof(struct audit_entry, duration_us), milliseconds},
	{FIELD(secrets), names},
	{FIELD(flags), names},
	{FIELD(ended), ending},
	{FIELD(count), nonzero},
	{FIELD(from), text},
	{FIELD(ancestors), names},
	{FIELD(run), text},
	{FIELD(user), text},
	{FIELD(grant), text},
	{FIELD(approved_by), text},
	{FIELD(trace_id), text},
	{FIELD(span_id), text},
	{FIELD(detail), text},
};

static void end_cell(struct buffer *out, size_t column)
{
	buffer_add_text(out, column + 1 < COUNT_OF(columns) ? "," : "\r\n");
}

void csv_add_heading(struct buffer *out)
{
	for (size_t i = 0; i < COUNT_OF(columns); i++) {
		buffer_add_text(out, columns[i].name);
		end_cell(out, i);
	}
}

void csv_add_call(struct buffer *out, const struct audit_entry *call)
{
	for (size_t i = 0; i < COUNT_OF(columns); i++) {
		columns[i].write(out, (const char *)call + columns[i].offset, call);
		end_cell(out, i);
	}
}
