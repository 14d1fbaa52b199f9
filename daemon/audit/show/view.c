#include "daemon/audit/show/view.h"

#include "base/json/writer.h"
#include "daemon/audit/read/download.h"
#include "daemon/audit/show/notes.h"
#include "daemon/audit/show/values.h"
#include "policy/policy.h"

#include <inttypes.h>

#define PLAIN "\033[0m"
#define FAINT "\033[0;2m"
#define RED "\033[0;31m"
#define GREEN "\033[0;32m"
#define YELLOW "\033[0;33m"
#define MAGENTA "\033[0;35m"
#define CYAN "\033[0;36m"

enum {
	SANDBOX_WIDTH = 12,
	VERDICT_WIDTH = sizeof "allow" - 1,
	METHOD_WIDTH = sizeof "OPTIONS" - 1,
	/* A sandbox chooses its methods, and one long method must not widen every later line. */
	METHOD_WIDTH_MAX = 12,
};

static void add_names(struct buffer *out, const char *key, struct audit_names names)
{
	jsonw_open(out, key, '[');
	for (size_t i = 0; i < names.count; i++)
		jsonw_string(out, NULL, names.items[i]);
	jsonw_close(out, ']');
}

/* The number has one to three decimals. */
static void add_milliseconds(struct buffer *out, const char *key, uint64_t microseconds)
{
	uint64_t thousandths = microseconds % 1000;

	jsonw_number(out, key, microseconds / 1000);
	buffer_add_byte(out, '.');
	do {
		buffer_add_byte(out, (char)('0' + thousandths / 100));
		thousandths = thousandths % 100 * 10;
	} while (thousandths);
}

void audit_view_json(struct buffer *out, const struct audit_entry *call)
{
	jsonw_open(out, NULL, '{');
#pragma GCC unroll 64
	for (size_t i = 0; i < COUNT_OF(audit_fields_by_column); i++) {
		const struct audit_field *field = &audit_fields_by_column[i];
		struct audit_value value = audit_value_of(call, field);

		if (!value.is_set && field->shown == AUDIT_SHOWN_IF_SET)
			continue;
		if (field->type == AUDIT_TYPE_NAMES)
			add_names(out, field->name, value.names);
		else if (field->type == AUDIT_TYPE_OBJECT)
			jsonw_raw(out, field->name, value.is_set ? value.text : SLICE("{}"));
		else if (!value.is_set)
			jsonw_text(out, field->name, NULL);
		else if (value.text.length)
			jsonw_string(out, field->name, value.text);
		else if (field->type == AUDIT_TYPE_DURATION)
			add_milliseconds(out, field->name, value.number);
		else
			jsonw_number(out, field->name, value.number);
	}
	jsonw_close(out, '}');
	buffer_add_byte(out, '\n');
}

/* Returns the width that was used, which exceeds `width` if the word is longer. */
static size_t add_column(struct buffer *out, struct slice word, size_t width)
{
	size_t start = buffer_length(out);

	audit_add_word(out, word.length ? word : SLICE("-"));

	size_t used = buffer_length(out) - start;
	for (; used < width; used++)
		buffer_add_byte(out, ' ');
	buffer_add_byte(out, ' ');
	return used;
}

static void add_growing_column(struct buffer *out, struct slice word, size_t *width, size_t least,
                               size_t most)
{
	*width = size_min(add_column(out, word, *width ? *width : least), most);
}

static void add_outcome_columns(struct buffer *out, const struct audit_entry *call)
{
	if (call->status)
		buffer_format(out, "%3" PRIu64 " ", call->status);
	else
		buffer_add_text(out, "  - ");
	if (!call->ended.length)
		buffer_add_text(out, "      - ");
	else if (call->duration_us < 100000000)
		buffer_format(out, "%5" PRIu64 "ms ", call->duration_us / 1000);
	else
		buffer_format(out, "%6" PRIu64 "s ", call->duration_us / 1000000);
}

static bool has_default_port(const struct audit_entry *call)
{
	for (enum scheme scheme = 0; scheme < SCHEME_COUNT; scheme++)
		if (slice_equal(call->scheme, slice_of(scheme_name(scheme))))
			return call->port == scheme_default_port(scheme);
	return false;
}

static void add_url(struct buffer *out, const struct audit_entry *call)
{
	bool brackets = slice_has(call->host, ':');

	if (call->host.length && !call->scheme.length) {
		audit_add_word(out, call->host);
	} else if (call->host.length) {
		audit_add_word(out, call->scheme);
		buffer_add_text(out, brackets ? "://[" : "://");
		audit_add_word(out, call->host);
		buffer_add_text(out, brackets ? "]" : "");
		if (call->port && !has_default_port(call))
			buffer_format(out, ":%" PRIu64, call->port);
		/* Without this, a path such as ".example.com/" would look like the end of the host. */
		if (call->path.length && call->path.data[0] != '/')
			buffer_add_text(out, " path=");
	}
	audit_add_word(out, call->host.length || call->path.length ? call->path : SLICE("-"));
}

static void paint(struct buffer *out, const struct audit_columns *columns, const char *colour)
{
	if (columns->coloured)
		buffer_add_text(out, colour);
}

/* Adds the reason, the secrets and the flags, which a reviewer should not miss. */
static void add_warnings(struct buffer *out, const struct audit_entry *call,
                         const struct audit_columns *columns)
{
	if (call->reason.length) {
		paint(out, columns, audit_entry_is_denied(call) ? RED : YELLOW);
		audit_add_note(out, "", call->reason);
	}
	for (size_t i = 0; i < call->secrets.count; i++) {
		paint(out, columns, MAGENTA);
		audit_add_note(out, "secret=", call->secrets.items[i]);
	}
	for (size_t i = 0; i < call->flags.count; i++) {
		paint(out, columns, YELLOW);
		audit_add_note(out, "", call->flags.items[i]);
	}
}

static void add_notes(struct buffer *out, const struct audit_entry *call)
{
	if (call->count)
		buffer_format(out, " count=%" PRIu64, call->count);
	audit_add_note(out, "user=", call->user);
	audit_add_note(out, "grant=", call->grant);
	audit_add_note(out, "approved_by=", call->approved_by);
	audit_add_detail(out, call->detail);
	if (audit_download_read(call, &(struct audit_download){0}))
		audit_add_note(out, "run=", call->run);
	if (!slice_equal(call->ended, SLICE("complete")))
		audit_add_note(out, "ended=", call->ended.length ? call->ended : SLICE("unknown"));
}

void audit_view_text(struct buffer *out, const struct audit_entry *call,
                     struct audit_columns *columns)
{
	paint(out, columns, FAINT);
	add_column(out, call->time, AUDIT_TIME_LENGTH);
	paint(out, columns, CYAN);
	add_growing_column(out, call->sandbox, &columns->sandbox, SANDBOX_WIDTH,
	                   POLICY_SANDBOX_NAME_MAX);
	paint(out, columns, audit_entry_is_denied(call) ? RED : GREEN);
	add_column(out, call->verdict, VERDICT_WIDTH);
	paint(out, columns, PLAIN);
	add_outcome_columns(out, call);
	add_growing_column(out, call->method, &columns->method, METHOD_WIDTH, METHOD_WIDTH_MAX);
	add_url(out, call);
	add_warnings(out, call, columns);
	paint(out, columns, FAINT);
	add_notes(out, call);
	paint(out, columns, PLAIN);
	buffer_add_byte(out, '\n');
}
