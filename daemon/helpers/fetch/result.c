/* Reads the expiry and the wanted fields out of what a source returned. */
#include "base/memory.h"
#include "base/os/clock.h"
#include "base/text/number.h"
#include "daemon/helpers/fetch/fetch.h"

#include <time.h>

#define LIFE_MAX (3650 * DAY)

/* RFC 3339, section 5.6. A fraction of a second is dropped. */
static bool parse_time(const char *text, int64_t *wall)
{
	struct tm parts = {0}, zone = {0};
	const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &parts);
	uint64_t seconds;

	if (number_parse(slice_of(text), UINT32_MAX, &seconds)) {
		*wall = (int64_t)seconds * SECOND;
		return true;
	}
	if (rest && *rest == '.')
		rest += 1 + strspn(rest + 1, "0123456789");
	if (!rest || !(rest = strptime(rest, "%z", &zone)) || *rest)
		return false;
	*wall = (timegm(&parts) - zone.tm_gmtoff) * SECOND;
	return true;
}

static bool expire(struct fetch_result *result, int64_t from, int64_t life, struct error *error)
{
	result->expires = from + (life < LIFE_MAX ? life : LIFE_MAX);
	return result->expires > clock_boot() ||
	       error_set(error, "%s has expired already, by this machine's clock", result->what);
}

bool fetch_result_expire_at(struct fetch_result *result, const json_t *document,
                            const char *pointer, struct error *error)
{
	SCOPED(secret_release) struct secret field = {0};
	int64_t wall;

	if (!source_field(document, pointer, result->what, &field, error))
		return false;

	SCOPED(memory_release) char *text = slice_duplicate(secret_reveal(&field));
	if (!parse_time(text, &wall))
		return error_set(error, "%s has neither an RFC 3339 time nor seconds since 1970 at %s",
		                 result->what, pointer);
	return expire(result, clock_boot(), wall - clock_wall(), error);
}

bool fetch_result_expire_in(struct fetch_result *result, const json_t *document,
                            const char *pointer, int64_t asked, struct error *error)
{
	SCOPED(secret_release) struct secret field = {0};
	uint64_t seconds;

	if (!source_field(document, pointer, result->what, &field, error))
		return false;
	if (!number_parse(secret_reveal(&field), INT64_MAX / SECOND, &seconds))
		return error_set(error, "%s has no number of seconds at %s", result->what, pointer);
	return expire(result, asked, (int64_t)seconds * SECOND, error);
}

static bool pick(const struct fetch_result *result, struct slice named, struct secret *value,
                 struct error *error)
{
	SCOPED(memory_release) char *copy = slice_duplicate(named);
	const char *pointer = named.length ? copy : result->default_pointer;

	if (!result->document)
		return source_pick(buffer_slice(&result->text), pointer, result->what, value, error);
	if (pointer)
		return source_accept_field(result->document, pointer, result->what, value, error);

	const json_t *only = json_object_iter_value(json_object_iter(result->document));
	if (json_object_size(result->document) != 1 || !json_is_string(only))
		return error_set(error, "%s is not a single string: choose a field, as in json: /password",
		                 result->what);
	return source_accept(slice_of(json_string_value(only)), result->what, value, error);
}

bool fetch_result_pick(const struct fetch_result *result, struct slice pointers,
                       struct buffer *fields, struct error *error)
{
	bool found_any = false;

	for (struct reader reader = reader_of(pointers); reader.rest.length && !reader.failed;) {
		SCOPED(secret_release) struct secret value = {0};
		struct reported_field field = {.pointer = reader_counted(&reader, 1)};
		if (pick(result, field.pointer, &value, error))
			found_any = true;
		else
			field.fault = slice_of(error->text);
		field.value = secret_reveal(&value);
		report_add_field(fields, &field);
	}
	if (fields->overflowed)
		return error_set(error, "the fields of %s are too large together", result->what);
	return found_any;
}

void fetch_result_release(struct fetch_result *result)
{
	buffer_release(&result->text);
	buffer_release(&result->lease);
	json_decref(STEAL(result->document));
}
