#include "broker/sources/expiry.h"

#include "base/codec/encoding.h"
#include "base/json/pointer.h"
#include "base/os/clock.h"
#include "base/text/number.h"
#include "broker/sources/source.h"

/* As seconds this is past the year 5000, and as milliseconds it is 1973. */
#define SECONDS_MAX UINT64_C(100000000000)

/* Reads a time since 1970, in seconds or in milliseconds. */
static int64_t read_time(struct slice json, const char *pointer)
{
	struct slice field, whole;
	uint64_t number;

	if (json_scan(json, slice_of(pointer), &field) != JSON_FOUND)
		return 0;
	slice_cut(&field, '.', &whole);
	if (!number_parse(whole, SECONDS_MAX * SECOND, &number))
		return 0;
	return number < SECONDS_MAX ? (int64_t)number * SECOND : (int64_t)number;
}

/* RFC 7519, 4.1.4. */
static int64_t read_claim(struct slice token)
{
	SCOPED(buffer_release) struct buffer encoded = source_buffer(), claims = source_buffer();
	struct slice header, payload;

	if (!slice_cut(&token, '.', &header) || !slice_cut(&token, '.', &payload))
		return 0;
	for (size_t i = 0; i < payload.length; i++) {
		char c = payload.data[i];
		buffer_add_byte(&encoded, (char)(c == '-' ? '+' : c == '_' ? '/' : c));
	}
	return base64_decode(&claims, buffer_slice(&encoded)) ? read_time(buffer_slice(&claims), "/exp")
	                                                      : 0;
}

int64_t expiry_find(const struct source_spec *source, struct slice value)
{
	SCOPED(buffer_release) struct buffer text = source_buffer();
	struct error unreadable;

	if (source->fetch)
		return 0;
	if (!source->expiry_pointer)
		return read_claim(value);
	return source_load(source, &text, &unreadable)
	           ? read_time(buffer_slice(&text), source->expiry_pointer)
	           : 0;
}
