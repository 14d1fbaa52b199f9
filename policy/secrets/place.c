#include "policy/secrets/place.h"

static const char *const kind_names[] = {
	[PLACE_HEADER] = "header", [PLACE_QUERY] = "query", [PLACE_PATH] = "path",
	[PLACE_FORM] = "form",     [PLACE_JSON] = "json",   [PLACE_WEBSOCKET] = "websocket",
};

/* These headers route or frame a message, or end at the proxy (RFC 9110, 7.6.1). */
static const char reserved_headers[] =
	"Host Content-Length Transfer-Encoding Content-Encoding Accept-Encoding Expect Trailer TE "
	"Connection Keep-Alive Upgrade HTTP2-Settings Proxy-Connection Proxy-Authorization "
	"Proxy-Authenticate X-HTTP-Method-Override X-HTTP-Method X-Method-Override";

static bool is_pointer(struct slice name)
{
	for (size_t i = 0; i < name.length; i++)
		if (name.data[i] == '~' && !slice_starts_with(slice_skip(name, i), SLICE("~0")) &&
		    !slice_starts_with(slice_skip(name, i), SLICE("~1")))
			return false;
	return slice_starts_with(name, SLICE("/"));
}

static bool has_fitting_name(const struct place *place)
{
	switch (place->kind) {
	case PLACE_HEADER:
		return slice_is_token(place->name);
	case PLACE_PATH:
		return place->name.length == 0;
	case PLACE_JSON:
	case PLACE_WEBSOCKET:
		return is_pointer(place->name);
	default:
		return place->name.length > 0 && place->name.length <= PLACE_NAME_MAX;
	}
}

bool place_parse(struct slice text, struct place *place, struct error *error)
{
	struct slice kind;

	slice_cut(&text, ':', &kind);
	*place = (struct place){PLACE_HEADER, slice_trim(text)};
	while (place->kind < COUNT_OF(kind_names) &&
	       !slice_equal_caseless(kind, slice_of(kind_names[place->kind])))
		place->kind++;
	if (place->kind == COUNT_OF(kind_names) || !has_fitting_name(place))
		return error_set(error,
		                 "a place is header:NAME, query:NAME, path, form:NAME, json:/POINTER "
		                 "or websocket:/POINTER, with no space after the colon");
	if (place->kind == PLACE_HEADER && slice_is_listed(place->name, reserved_headers))
		return error_set(error, "a secret cannot go in %.*s, which keymoat itself handles",
		                 SLICE_ARGS(place->name));
	return true;
}

void place_format(struct buffer *out, const struct place *place)
{
	buffer_add_text(out, kind_names[place->kind]);
	if (place->name.length)
		buffer_add_byte(out, ':');
	buffer_add(out, place->name);
}

bool places_have(struct places places, const struct place *place)
{
	bool (*equal)(struct slice, struct slice) =
		place->kind == PLACE_HEADER ? slice_equal_caseless : slice_equal;

	for (size_t i = 0; i < places.count; i++)
		if (places.items[i].kind == place->kind && equal(places.items[i].name, place->name))
			return true;
	return false;
}

bool places_have_kind(struct places places, enum place_kind kind)
{
	for (size_t i = 0; i < places.count; i++)
		if (places.items[i].kind == kind)
			return true;
	return false;
}

struct places places_unite(struct places a, struct places b, struct arena *arena)
{
	struct place *items = ARENA_NEW(arena, struct place, a.count + b.count);
	size_t count = 0;

	for (size_t i = 0; i < a.count; i++)
		items[count++] = a.items[i];
	for (size_t i = 0; i < b.count; i++)
		if (!places_have(a, &b.items[i]))
			items[count++] = b.items[i];
	return (struct places){items, count};
}

struct places places_intersect(struct places a, struct places b, struct arena *arena)
{
	struct place *items = ARENA_NEW(arena, struct place, a.count);
	size_t count = 0;

	for (size_t i = 0; i < a.count; i++)
		if (places_have(b, &a.items[i]))
			items[count++] = a.items[i];
	return (struct places){items, count};
}
