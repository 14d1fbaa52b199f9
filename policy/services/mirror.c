#include "policy/services/mirror.h"

#include "policy/net/path.h"

#include <limits.h>

static bool is_plain_path(struct slice path)
{
	for (size_t i = 0; i < path.length; i++)
		if (path.data[i] <= ' ' || path.data[i] > '~' || slice_has(SLICE("*${}"), path.data[i]))
			return false;
	return !path_is_ambiguous(path);
}

bool mirror_parse(struct slice url, struct arena *arena, struct mirror *mirror)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(PATH_MAX);
	struct origin origin;
	struct slice path;

	if (!origin_parse(url, &origin, &path) || scheme_is_tunnel(origin.scheme))
		return false;
	while (slice_ends_with(path, SLICE("/")))
		path.length--;
	buffer_format(&text, "%s://", scheme_name(origin.scheme));
	origin_format_authority(&text, &origin);
	mirror->origin_length = buffer_length(&text);
	buffer_add(&text, path);
	mirror->url = arena_copy(arena, buffer_slice(&text)).data;
	return is_plain_path(path) && !text.overflowed;
}
