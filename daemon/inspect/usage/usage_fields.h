/* Tables of the JSON fields that show a call's use of tokens, for each model API. */
#pragma once

#include "policy/inspect/metered.h"

enum usage_field {
	/*
	 * These are counts, which add up within a document. If a document has both a count and its
	 * OTHER form, the larger one is used.
	 */
	USAGE_INPUT,
	USAGE_OUTPUT,
	USAGE_OTHER_INPUT,
	USAGE_OTHER_OUTPUT,
	USAGE_TOTAL,
	USAGE_EARLY_INPUT, /* reported when the answer starts; the final count may be higher */
	USAGE_COUNTS,

	USAGE_MODEL = USAGE_COUNTS,
	USAGE_TEXT, /* text that the model wrote */
	USAGE_TYPE, /* the type of an event */
	USAGE_FINISH,
	USAGE_BACKGROUND,
	USAGE_OUTPUT_MAX,
	USAGE_UNKNOWN
};

/* meter_is_format() holds for `format`. `path` is as json_stream gives it. */
enum usage_field usage_field_of_answer(enum meter_kind format, struct slice path);
enum usage_field usage_field_of_request(struct slice path);

/* Whether the object at this path of a request may hold a field, at any depth. */
bool usage_request_has_field_below(struct slice path);
