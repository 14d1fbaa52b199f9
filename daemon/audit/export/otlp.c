#include "daemon/audit/export/otlp.h"

#include "base/codec/encoding.h"
#include "daemon/audit/export/protobuf.h"
#include "daemon/audit/show/values.h"
#include "daemon/audit/show/view.h"

#include <jansson.h>

/* Field numbers from opentelemetry-proto, named MESSAGE_FIELD. */
enum {
	REQUEST_RESOURCE_LOGS = 1,
	RESOURCE_LOGS_RESOURCE = 1,
	RESOURCE_LOGS_SCOPE_LOGS = 2,
	RESOURCE_ATTRIBUTES = 1,
	SCOPE_LOGS_SCOPE = 1,
	SCOPE_LOGS_RECORDS = 2,
	SCOPE_NAME = 1,
	RECORD_TIME = 1,
	RECORD_SEVERITY_NUMBER = 2,
	RECORD_SEVERITY_TEXT = 3,
	RECORD_BODY = 5,
	RECORD_ATTRIBUTES = 6,
	RECORD_TRACE_ID = 9,
	RECORD_SPAN_ID = 10,
	RECORD_OBSERVED_TIME = 11,
	RECORD_EVENT_NAME = 12,
	PAIR_KEY = 1,
	PAIR_VALUE = 2,
	VALUE_STRING = 1,
	VALUE_INTEGER = 3,
	VALUE_ARRAY = 5,
	ARRAY_VALUES = 1,
	RESPONSE_PARTIAL_SUCCESS = 1,
	PARTIAL_REJECTED = 1,
	PARTIAL_MESSAGE = 2,
	STATUS_MESSAGE = 2,
};

enum {
	SEVERITY_INFO = 9,
	SEVERITY_WARN = 13,
	TRACE_ID_SIZE = 16,
	SPAN_ID_SIZE = 8,
	NANOSECONDS_A_MILLISECOND = 1000000,
};

/* Wraps the value added since `start` as an attribute. Protobuf allows fields in any order. */
static void name_value(struct buffer *out, unsigned field, const char *key, size_t start)
{
	protobuf_wrap(out, PAIR_VALUE, start);
	protobuf_add_string(out, PAIR_KEY, slice_of(key));
	protobuf_wrap(out, field, start);
}

static void add_text(struct buffer *out, unsigned field, const char *key, struct slice value)
{
	size_t start = buffer_length(out);

	protobuf_add_string(out, VALUE_STRING, value);
	name_value(out, field, key, start);
}

static void add_integer(struct buffer *out, const char *key, uint64_t value)
{
	size_t start = buffer_length(out);

	protobuf_add_varint(out, VALUE_INTEGER, value);
	name_value(out, RECORD_ATTRIBUTES, key, start);
}

static void add_names(struct buffer *out, const char *key, struct audit_names names)
{
	size_t start = buffer_length(out);

	for (size_t i = 0; i < names.count; i++) {
		size_t item = buffer_length(out);

		protobuf_add_string(out, VALUE_STRING, names.items[i]);
		protobuf_wrap(out, ARRAY_VALUES, item);
	}
	protobuf_wrap(out, VALUE_ARRAY, start);
	name_value(out, RECORD_ATTRIBUTES, key, start);
}

/* Each label is an attribute of its own, named PREFIX.KEY. */
static void add_labels(struct buffer *out, const char *prefix, struct slice text)
{
	SCOPED(json_decrefp) json_t *labels = json_loadb(text.data, text.length, 0, NULL);
	SCOPED(arena_release) struct arena arena = {0};
	const char *key;
	json_t *value;

	json_object_foreach (labels, key, value) {
		add_text(out, RECORD_ATTRIBUTES, arena_format(&arena, "%s.%s", prefix, key),
		         slice_of(json_string_value(value)));
	}
}

#define IS_FIELD(field, name) ((field)->offset == offsetof(struct audit_entry, name))

/* The semantic conventions allow only the standard methods in http.request.method. */
static void add_http_method(struct buffer *out, struct slice method)
{
	static const char *const known[] = {"CONNECT", "DELETE", "GET", "HEAD", "OPTIONS",
	                                    "PATCH",   "POST",   "PUT", "TRACE"};
	bool is_known = false;

	for (size_t i = 0; !is_known && i < COUNT_OF(known); i++)
		is_known = slice_equal(method, slice_of(known[i]));
	add_text(out, RECORD_ATTRIBUTES, "http.request.method", is_known ? method : SLICE("_OTHER"));
	if (!is_known)
		add_text(out, RECORD_ATTRIBUTES, "http.request.method_original", method);
}

/* For some kinds of call, the semantic conventions have a name that replaces the table's. */
static const char *attribute_name(const struct audit_entry *call, const struct audit_field *field)
{
	if (IS_FIELD(field, host) && slice_equal(call->kind, SLICE("dns")))
		return "dns.question.name";
	if (IS_FIELD(field, sent) && slice_equal(call->kind, SLICE("http")))
		return "http.request.body.size";
	if (IS_FIELD(field, received) && slice_equal(call->kind, SLICE("http")))
		return "http.response.body.size";
	return field->attribute;
}

static void add_attributes(struct buffer *out, const struct audit_entry *call)
{
#pragma GCC unroll 64
	for (size_t i = 0; i < COUNT_OF(audit_fields_by_position); i++) {
		const struct audit_field *field = &audit_fields_by_position[i];
		struct audit_value value = audit_value_of(call, field);

		if (!value.is_set || !field->attribute)
			continue;
		if (IS_FIELD(field, labels))
			add_labels(out, field->attribute, value.text);
		else if (IS_FIELD(field, method) && slice_equal(call->kind, SLICE("http")))
			add_http_method(out, value.text);
		else if (value.text.length)
			add_text(out, RECORD_ATTRIBUTES, attribute_name(call, field), value.text);
		else if (field->type == AUDIT_TYPE_NAMES)
			add_names(out, field->attribute, value.names);
		else
			add_integer(out, attribute_name(call, field), value.number);
	}
}

static void add_id(struct buffer *out, unsigned field, struct slice hexadecimal, size_t size)
{
	char storage[TRACE_ID_SIZE];
	struct buffer id = buffer_fixed(storage, sizeof storage);

	if (hexadecimal.length == 2 * size && hex_decode(&id, hexadecimal))
		protobuf_add_bytes(out, field, buffer_slice(&id));
}

/* The body is the line that `keymoat log` prints, without the time and the line feed. */
static void add_body(struct buffer *out, const struct audit_entry *call)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(SIZE_MAX / 2);
	size_t start = buffer_length(out);

	audit_view_text(&text, call, &(struct audit_columns){0});
	buffer_truncate(&text, buffer_length(&text) - 1);
	protobuf_add_string(out, VALUE_STRING,
	                    slice_trim(slice_skip(buffer_slice(&text), AUDIT_TIME_LENGTH)));
	protobuf_wrap(out, RECORD_BODY, start);
}

void otlp_add_call(struct buffer *batch, const struct audit_entry *call, int64_t now)
{
	bool warns = call->reason.length || call->flags.count > (call->count ? 1 : 0);
	size_t start = buffer_length(batch);

	protobuf_add_fixed64(batch, RECORD_TIME, (uint64_t)call->wall * NANOSECONDS_A_MILLISECOND);
	protobuf_add_fixed64(batch, RECORD_OBSERVED_TIME, (uint64_t)now * NANOSECONDS_A_MILLISECOND);
	protobuf_add_varint(batch, RECORD_SEVERITY_NUMBER, warns ? SEVERITY_WARN : SEVERITY_INFO);
	protobuf_add_string(batch, RECORD_SEVERITY_TEXT, warns ? SLICE("WARN") : SLICE("INFO"));
	protobuf_add_string(batch, RECORD_EVENT_NAME, SLICE("keymoat.call"));
	add_body(batch, call);
	add_id(batch, RECORD_TRACE_ID, call->trace_id, TRACE_ID_SIZE);
	add_id(batch, RECORD_SPAN_ID, call->span_id, SPAN_ID_SIZE);
	add_attributes(batch, call);
	protobuf_wrap(batch, SCOPE_LOGS_RECORDS, start);
}

void otlp_finish(struct buffer *batch, struct slice host_name)
{
	size_t start = buffer_length(batch);

	protobuf_add_string(batch, SCOPE_NAME, SLICE("keymoat"));
	protobuf_wrap(batch, SCOPE_LOGS_SCOPE, start);
	protobuf_wrap(batch, RESOURCE_LOGS_SCOPE_LOGS, 0);
	start = buffer_length(batch);
	add_text(batch, RESOURCE_ATTRIBUTES, "service.name", SLICE("keymoat"));
	add_text(batch, RESOURCE_ATTRIBUTES, "service.version", SLICE(KEYMOAT_VERSION));
	add_text(batch, RESOURCE_ATTRIBUTES, "host.name", host_name);
	protobuf_wrap(batch, RESOURCE_LOGS_RESOURCE, start);
	protobuf_wrap(batch, REQUEST_RESOURCE_LOGS, 0);
}

struct otlp_answer otlp_read_answer(unsigned status, struct slice body)
{
	if (status / 100 != 2)
		return (struct otlp_answer){.message = protobuf_find(body, STATUS_MESSAGE).bytes};

	struct slice partial = protobuf_find(body, RESPONSE_PARTIAL_SUCCESS).bytes;
	return (struct otlp_answer){protobuf_find(partial, PARTIAL_REJECTED).number,
	                            protobuf_find(partial, PARTIAL_MESSAGE).bytes};
}

bool otlp_may_retry(unsigned status)
{
	return status == 0 || status == 429 || (status >= 502 && status <= 504);
}

static bool add_header(struct buffer *lines, struct slice name, struct slice value)
{
	buffer_add(lines, name);
	buffer_add_text(lines, ": ");

	size_t start = buffer_length(lines);
	percent_decode(lines, value);
	value = slice_skip(buffer_slice(lines), start);
	for (size_t i = 0; i < value.length; i++)
		if ((unsigned char)value.data[i] < ' ')
			return false;
	buffer_add_byte(lines, '\n');
	return slice_is_token(name);
}

bool otlp_parse_headers(struct slice text, struct buffer *lines, struct error *error)
{
	for (unsigned number = 1; text.length; number++) {
		struct slice item, name;

		slice_cut(&text, ',', &item);
		if (slice_trim(item).length && (!slice_cut(&item, '=', &name) ||
		                                !add_header(lines, slice_trim(name), slice_trim(item))))
			return error_set(error, "item %u is not NAME=VALUE, or has a control character",
			                 number);
	}
	return !lines->overflowed || error_set(error, "it is too long");
}
