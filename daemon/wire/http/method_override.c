#include "daemon/wire/http/method_override.h"

#include "base/codec/encoding.h"
#include "base/codec/form.h"
#include "base/text/name.h"

static bool take(struct slice method, struct slice *override, struct failure *failure)
{
	if (!slice_is_token(method) || slice_has(method, '%') || slice_has(method, '+') ||
	    (override->length && !slice_equal(*override, method)))
		return failure_malformed(failure, "its method overrides name no single method");
	*override = method;
	return true;
}

static bool mentions_method(struct slice value)
{
	SCOPED(buffer_release) struct buffer plain = buffer_growing(value.length + 1);

	percent_decode(&plain, value);
	return slice_find_caseless(buffer_slice(&plain), SLICE("method")) < buffer_length(&plain);
}

/* Google's APIs know $httpMethod and $httpHeaders, and many web frameworks know _method. */
static bool read_parameter(struct slice value, struct slice *override, struct failure *failure)
{
	SCOPED(buffer_release) struct buffer room = {0};
	struct slice name;

	slice_cut(&value, '=', &name);
	name = form_decode(name, &room);
	if (value.length == 0)
		return true;
	if (name_reads_as(name, SLICE("$httpMethod")) || name_reads_as(name, SLICE("_method")))
		return take(value, override, failure);
	return !name_reads_as(name, SLICE("$httpHeaders")) || !mentions_method(value) ||
	       failure_malformed(failure, "$httpHeaders may hold no method override");
}

bool method_override_read(const struct message *request, struct slice *override,
                          struct failure *failure)
{
	for (size_t i = 0; i < request->fields.count; i++) {
		const struct field *field = &request->fields.items[i];
		if (field_overrides_method(field->name) && !take(field->value, override, failure))
			return false;
	}
	for (struct slice query = slice_skip(request->query, 1), part, parameter; query.length;) {
		/* Some servers also end a parameter at a semicolon. */
		for (slice_cut(&query, '&', &part); part.length;) {
			slice_cut(&part, ';', &parameter);
			if (!read_parameter(parameter, override, failure))
				return false;
		}
	}
	return true;
}
