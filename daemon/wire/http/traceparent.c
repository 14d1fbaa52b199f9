#include "daemon/wire/http/traceparent.h"

/* Takes the next part, which must consist of `digits` lower-case hexadecimal digits. */
static bool take_part(struct slice *rest, size_t digits, struct slice *part)
{
	slice_cut(rest, '-', part);
	for (size_t i = 0; i < part->length; i++)
		if (!ascii_is_digit(part->data[i]) && (part->data[i] < 'a' || part->data[i] > 'f'))
			return false;
	return part->length == digits;
}

static bool is_zero(struct slice id)
{
	return slice_starts_with(SLICE("00000000000000000000000000000000"), id);
}

void traceparent_find(const struct fields *fields, struct slice *trace_id, struct slice *span_id)
{
	const struct slice name = SLICE("traceparent");
	const struct field *field = fields_find(fields, name);
	struct slice version, trace, span, flags;

	if (!field)
		return;

	size_t next = (size_t)(field - fields->items) + 1;
	struct slice rest = field->value;
	if (fields_find(&(struct fields){fields->items + next, fields->count - next}, name) ||
	    !take_part(&rest, 2, &version) || !take_part(&rest, 32, &trace) ||
	    !take_part(&rest, 16, &span) || !take_part(&rest, 2, &flags))
		return;
	/* Only a later version may have further parts. */
	if (slice_equal(version, SLICE("ff")) || is_zero(trace) || is_zero(span) ||
	    (is_zero(version) && field->value.length != sizeof "00---01" - 1 + 32 + 16))
		return;
	*trace_id = trace;
	*span_id = span;
}
