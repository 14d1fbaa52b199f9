#include "policy/net/protocol.h"

#include "base/buffer.h"

bool scheme_parse(struct slice name, enum scheme *scheme)
{
	for (enum scheme known = 0; known < SCHEME_COUNT; known++) {
		if (slice_equal_caseless(name, slice_of(scheme_name(known)))) {
			*scheme = known;
			return true;
		}
	}
	return false;
}

bool scheme_fail_unknown(struct error *error)
{
	SCOPED(buffer_release) struct buffer list = buffer_growing(SIZE_MAX / 2);

	for (enum scheme scheme = 0; scheme < SCHEME_COUNT - 1; scheme++)
		buffer_format(&list, "%s%s", scheme ? ", " : "", scheme_name(scheme));
	return error_set(error, "the scheme is not one of %s and %s", buffer_text(&list),
	                 scheme_name(SCHEME_COUNT - 1));
}

bool scheme_fail_tunnel(struct error *error, const char *before, const char *after)
{
	SCOPED(buffer_release) struct buffer list = buffer_growing(SIZE_MAX / 2);

	for (enum scheme scheme = 0; scheme < SCHEME_COUNT; scheme++)
		if (scheme_is_tunnel(scheme))
			buffer_format(&list, "%s%s://", buffer_length(&list) ? " or " : "",
			              scheme_name(scheme));
	return error_set(error, "%sa %s tunnel%s", before, buffer_text(&list), after);
}
