/*
 * The table of the fields in an audit record. The writer, the parser, the copy of a record,
 * `struct audit_entry`, the JSON view, CSV and OTLP are all generated from it.
 *
 * Each row is FIELD(name, type, source, shown, column, position, attribute):
 *
 *   name       the key in the log, and the member of `struct audit_entry`
 *   type       an `enum audit_field_type`, without the prefix
 *   source     MEMBER: the writer takes the member of this name from the structure in record.h.
 *              COMPUTED: write/writer.c has code for this field.
 *   shown      ALWAYS: the JSON view has the key even if the field is empty. IF_SET: it does not.
 *   column     the field's place in the JSON view and in CSV
 *   position   its place among the attributes of an OTLP log record
 *   attribute  its name there, or NULL if it is not exported as an attribute
 *
 * The log has the fields in the order of the rows. People refer to CSV columns by number, so give
 * a new field the next unused column and position. A number that is used twice is a warning.
 */
#pragma once

#include "base/slice.h"

#include <stdint.h>

/* clang-format off */

/* What is known when a call is decided, from `struct audit_call`. */
#define AUDIT_CALL_FIELDS(FIELD) \
	FIELD(time,        TEXT,     COMPUTED, ALWAYS,  1,  1, NULL) \
	FIELD(sandbox,     TEXT,     MEMBER,   ALWAYS,  2, 13, "keymoat.sandbox") \
	FIELD(labels,      OBJECT,   MEMBER,   ALWAYS,  3, 14, "keymoat.label") \
	FIELD(from,        TEXT,     MEMBER,   IF_SET, 25, 25, "keymoat.from") \
	FIELD(ancestors,   NAMES,    MEMBER,   IF_SET, 26, 26, "keymoat.ancestors") \
	FIELD(client,      TEXT,     MEMBER,   ALWAYS,  4,  7, "client.address") \
	FIELD(kind,        TEXT,     COMPUTED, ALWAYS,  5, 15, "keymoat.kind") \
	FIELD(verdict,     TEXT,     COMPUTED, ALWAYS,  6, 16, "keymoat.verdict") \
	FIELD(reason,      TEXT,     COMPUTED, ALWAYS,  7, 12, "error.type") \
	FIELD(rule,        TEXT,     MEMBER,   ALWAYS,  8, 17, "keymoat.rule") \
	FIELD(rule_source, TEXT,     MEMBER,   ALWAYS,  9, 18, "keymoat.rule_source") \
	FIELD(policy,      TEXT,     MEMBER,   ALWAYS, 10, 19, "keymoat.policy") \
	FIELD(method,      TEXT,     COMPUTED, ALWAYS, 11,  2, "keymoat.method") \
	FIELD(scheme,      TEXT,     COMPUTED, ALWAYS, 12,  3, "url.scheme") \
	FIELD(host,        TEXT,     COMPUTED, ALWAYS, 13,  4, "server.address") \
	FIELD(port,        NUMBER,   COMPUTED, ALWAYS, 14,  5, "server.port") \
	FIELD(path,        TEXT,     COMPUTED, ALWAYS, 15,  6, "url.path") \
	FIELD(secrets,     NAMES,    COMPUTED, ALWAYS, 21, 21, "keymoat.secrets") \
	FIELD(flags,       NAMES,    COMPUTED, ALWAYS, 22, 22, "keymoat.flags") \
	FIELD(count,       NUMBER,   MEMBER,   IF_SET, 24, 24, "keymoat.count") \
	FIELD(run,         TEXT,     MEMBER,   IF_SET, 27, 27, "keymoat.run") \
	FIELD(user,        TEXT,     MEMBER,   IF_SET, 28, 28, "keymoat.user") \
	FIELD(grant,       TEXT,     MEMBER,   IF_SET, 29, 29, "keymoat.grant") \
	FIELD(approved_by, TEXT,     MEMBER,   IF_SET, 30, 30, "keymoat.approved_by") \
	FIELD(trace_id,    TEXT,     MEMBER,   IF_SET, 31, 31, NULL) \
	FIELD(span_id,     TEXT,     MEMBER,   IF_SET, 32, 32, NULL)

/* What is known when the call ends, from `struct audit_outcome`. */
#define AUDIT_OUTCOME_FIELDS(FIELD) \
	FIELD(address,     TEXT,     COMPUTED, ALWAYS, 16,  8, "network.peer.address") \
	FIELD(status,      NUMBER,   MEMBER,   ALWAYS, 17,  9, "http.response.status_code") \
	FIELD(sent,        TOTAL,    MEMBER,   ALWAYS, 18, 10, "keymoat.sent") \
	FIELD(received,    TOTAL,    MEMBER,   ALWAYS, 19, 11, "keymoat.received") \
	FIELD(duration_us, DURATION, COMPUTED, ALWAYS, 20, 20, "keymoat.duration_us") \
	FIELD(ended,       ENDING,   COMPUTED, ALWAYS, 23, 23, "keymoat.ended")

/* All fields. A call's first line and its last line can both have an `id` and a `detail`. */
#define AUDIT_FIELDS(FIELD) \
	FIELD(id,          TEXT,     COMPUTED, ALWAYS,  0,  0, "log.record.uid") \
	AUDIT_CALL_FIELDS(FIELD) \
	AUDIT_OUTCOME_FIELDS(FIELD) \
	FIELD(detail,      OBJECT,   COMPUTED, IF_SET, 33, 33, "keymoat.detail")

/* clang-format on */

/* In record.h, a TEXT is a slice, NAMES and an OBJECT are slices of JSON, and the rest integers. */
enum audit_field_type {
	AUDIT_TYPE_TEXT,
	AUDIT_TYPE_ENDING,   /* a text that is shown as "unknown" if it is empty */
	AUDIT_TYPE_OBJECT,   /* a JSON object, which the parser makes safe to print */
	AUDIT_TYPE_NAMES,    /* an array of strings */
	AUDIT_TYPE_NUMBER,   /* zero means that there is no value */
	AUDIT_TYPE_TOTAL,    /* a number that has a value, even zero, once the call has ended */
	AUDIT_TYPE_DURATION, /* a total of microseconds, which JSON and CSV show as `duration_ms` */
};

struct audit_names {
	const struct slice *items;
	size_t count;
};

/* How `struct audit_entry` stores each type. */
#define AUDIT_STORAGE_TEXT struct slice
#define AUDIT_STORAGE_ENDING struct slice
#define AUDIT_STORAGE_OBJECT struct slice
#define AUDIT_STORAGE_NAMES struct audit_names
#define AUDIT_STORAGE_NUMBER uint64_t
#define AUDIT_STORAGE_TOTAL uint64_t
#define AUDIT_STORAGE_DURATION uint64_t
