/* What the fields of each model API's requests and answers tell of its use. */
#pragma once

#include "policy/inspect/metered.h"

enum usage_field {
	/* Counts, which add up within a document. Where it also has an OTHER, the larger holds. */
	USAGE_INPUT,
	USAGE_OUTPUT,
	USAGE_OTHER_INPUT,
	USAGE_OTHER_OUTPUT,
	USAGE_TOTAL,
	USAGE_EARLY_INPUT, /* before the answer, which may use more */
	USAGE_COUNTS,

	USAGE_MODEL = USAGE_COUNTS,
	USAGE_TEXT, /* that the model wrote */
	USAGE_TYPE, /* of an event */
	USAGE_FINISH,
	USAGE_BACKGROUND,
	USAGE_OUTPUT_MAX,
	USAGE_UNKNOWN
};

/* meter_is_format() holds for `format`. `path` is as json_stream gives it. */
enum usage_field usage_field_of_answer(enum meter_kind format, struct slice path);
enum usage_field usage_field_of_request(struct slice path);
