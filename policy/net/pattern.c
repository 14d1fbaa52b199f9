#include "policy/net/pattern.h"

#include "base/memory.h"

#include <idn2.h>

DEFINE_RELEASE(ascii_name_release, uint8_t, idn2_free)

static bool is_ascii(struct slice text)
{
	for (size_t i = 0; i < text.length; i++)
		if ((uint8_t)text.data[i] >= 0x80)
			return false;
	return true;
}

/* libidn2's _u8 function does not depend on the locale, and loads no converter. */
static bool parse_international(struct slice text, struct host *host)
{
	SCOPED(memory_release) char *name = slice_duplicate(text);
	SCOPED(ascii_name_release) uint8_t *ascii = NULL;

	return !slice_has(text, '\0') &&
	       idn2_lookup_u8((uint8_t *)name, &ascii, IDN2_NFC_INPUT | IDN2_NONTRANSITIONAL) ==
	           IDN2_OK &&
	       host_parse(slice_of((char *)ascii), host);
}

static const char *advice_for(struct slice name)
{
	if (slice_has(name, '*'))
		return "a star stands only for whole labels at the front, as in \"*.example.com\"";
	if (slice_starts_with(name, SLICE(".")))
		return "for the names below a domain, write \"*.example.com\"";
	if (slice_has(name, '@'))
		return "a user name or password has no place here";
	if (slice_has(name, ','))
		return "give each host an item of its own in the list";
	return "a name has labels of up to 63 letters, digits, - and _, and does not end in a number; "
		   "an address is four decimal numbers, or IPv6 in brackets";
}

bool pattern_parse(struct slice text, enum rule_reach *reach, struct host *host,
                   struct error *error)
{
	struct slice name = text;

	if (slice_equal(text, SLICE("*"))) {
		*reach = RULE_ANY_NAME;
		*host = (struct host){0};
		return true;
	}
	*reach = slice_take_prefix(&name, SLICE("*.")) ? RULE_BELOW : RULE_EXACT;
	if (!(is_ascii(name) ? host_parse(name, host) : parse_international(name, host)))
		return error_set(error, "\"%.*s\" is not a host: %s", SLICE_ARGS(slice_head(text, 300)),
		                 advice_for(name));
	if (*reach == RULE_BELOW && host_is_address(host))
		return error_set(error, "an address has no names below it");
	return true;
}

void *pattern_map_get(const struct pattern_map *map, enum rule_reach reach, struct slice name)
{
	return table_get(&map->by_reach[reach], name);
}

void pattern_map_put(struct store *store, struct pattern_map *map, enum rule_reach reach,
                     struct slice name, void *value)
{
	store_put(store, &map->by_reach[reach], name, value);
}

void *pattern_map_next(const struct pattern_map *map, struct pattern_cursor *cursor)
{
	void *value = NULL;

	while (!value && !cursor->done) {
		struct slice label;
		cursor->done = cursor->reach == RULE_ANY_NAME;
		if (!cursor->done || !cursor->skips_any)
			value = pattern_map_get(map, cursor->reach, cursor->name);
		if (map->by_reach[RULE_BELOW].count && slice_cut(&cursor->name, '.', &label)) {
			cursor->reach = RULE_BELOW;
		} else {
			cursor->reach = RULE_ANY_NAME;
			cursor->name = SLICE("");
		}
	}
	return value;
}
