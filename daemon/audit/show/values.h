/* The fields of a call that was read from the log, in the form that the views and exports share. */
#pragma once

#include "daemon/audit/read/entry.h"

#include <stddef.h>

/* A row of the table in daemon/audit/fields.h. */
struct audit_field {
	const char *name;      /* in the JSON view and in CSV */
	const char *attribute; /* in OTLP */
	size_t offset;         /* in `struct audit_entry` */
	enum audit_field_type type;
	enum {
		AUDIT_SHOWN_ALWAYS,
		AUDIT_SHOWN_IF_SET
	} shown;
};

#define AUDIT_FIELD(name, type, shown, attribute)                                                  \
	{                                                                                              \
		AUDIT_TYPE_##type == AUDIT_TYPE_DURATION ? "duration_ms" : #name, attribute,               \
			offsetof(struct audit_entry, name), AUDIT_TYPE_##type, AUDIT_SHOWN_##shown             \
	}
#define AUDIT_BY_COLUMN(name, type, source, shown, column, position, attribute)                    \
	[column] = AUDIT_FIELD(name, type, shown, attribute),
#define AUDIT_BY_POSITION(name, type, source, shown, column, position, attribute)                  \
	[position] = AUDIT_FIELD(name, type, shown, attribute),

/* These are in the header so that the compiler can unroll a loop over them into plain code. */
static const struct audit_field audit_fields_by_column[] = {AUDIT_FIELDS(AUDIT_BY_COLUMN)};
static const struct audit_field audit_fields_by_position[] = {AUDIT_FIELDS(AUDIT_BY_POSITION)};

#define AUDIT_COUNT_ROW(...) 0,
_Static_assert(COUNT_OF(audit_fields_by_column) ==
                       sizeof((char[]){AUDIT_FIELDS(AUDIT_COUNT_ROW)}) &&
                   COUNT_OF(audit_fields_by_position) == COUNT_OF(audit_fields_by_column),
               "the columns and positions in fields.h must have no gap");

/* Only the member that suits the field's type is filled. */
struct audit_value {
	bool is_set;
	struct slice text;
	struct audit_names names;
	uint64_t number;
};

static inline __attribute__((always_inline)) struct audit_value
audit_value_of(const struct audit_entry *call, const struct audit_field *field)
{
	const void *member = (const char *)call + field->offset;
	struct audit_value value = {0};

	switch (field->type) {
	case AUDIT_TYPE_TEXT:
	case AUDIT_TYPE_ENDING:
	case AUDIT_TYPE_OBJECT:
		value.text = *(const struct slice *)member;
		if (field->type == AUDIT_TYPE_ENDING && !value.text.length)
			value.text = SLICE("unknown");
		value.is_set = value.text.length > 0;
		break;
	case AUDIT_TYPE_NAMES:
		value.names = *(const struct audit_names *)member;
		value.is_set = value.names.count > 0;
		break;
	case AUDIT_TYPE_NUMBER:
	case AUDIT_TYPE_TOTAL:
	case AUDIT_TYPE_DURATION:
		value.number = *(const uint64_t *)member;
		value.is_set = field->type == AUDIT_TYPE_NUMBER ? value.number > 0 : call->ended.length > 0;
		break;
	}
	return value;
}
