#include "policy/rules/name_list.h"

#include "base/text/name.h"

struct starred_name {
	struct slice pattern;
	struct starred_name *next;
};

static struct slice fold(const struct names *names, struct slice name, char *room)
{
	struct buffer out = buffer_fixed(room, name.length);

	(names->any_case ? name_fold : buffer_add)(&out, name);
	return buffer_slice(&out);
}

void names_add(struct store *store, struct names *names, struct slice pattern)
{
	pattern = fold(names, pattern, ARENA_NEW(&store->arena, char, pattern.length));
	names->count++;
	if (!slice_has(pattern, '*')) {
		store_put(store, &names->exact, pattern, names);
		return;
	}
	struct starred_name *starred = STORE_NEW(store, struct starred_name);
	*starred = (struct starred_name){pattern, names->starred};
	names->starred = starred;
}

/* `ends[n]` is true if the part of the pattern read so far matches the name's first n bytes. */
static bool fits(struct slice pattern, struct slice name, bool has_segments)
{
	struct slice start = slice_head(pattern, slice_find(pattern, SLICE("*")));
	bool ends[NAME_MATCHED_MAX + 1];

	if (!slice_take_prefix(&name, start))
		return false;
	pattern = slice_skip(pattern, start.length);
	memset(ends, 0, name.length + 1);
	ends[0] = true;
	while (pattern.length) {
		bool crosses = !has_segments || slice_starts_with(pattern, SLICE("**"));
		if (slice_take_prefix(&pattern, SLICE("*"))) {
			for (size_t n = 1; n <= name.length; n++)
				ends[n] |= ends[n - 1] && (crosses || name.data[n - 1] != '/');
			continue;
		}
		for (size_t n = name.length; n > 0; n--)
			ends[n] = ends[n - 1] && name.data[n - 1] == pattern.data[0];
		ends[0] = false;
		pattern = slice_skip(pattern, 1);
	}
	return ends[name.length];
}

bool name_fits(struct slice pattern, struct slice name)
{
	return name.length <= NAME_MATCHED_MAX && fits(pattern, name, false);
}

bool names_match(const struct names *names, struct slice name)
{
	char room[NAME_MATCHED_MAX];

	if (names->count == 0 || name.length > sizeof room)
		return false;
	name = fold(names, name, room);
	for (const struct starred_name *starred = names->starred; starred; starred = starred->next)
		if (fits(starred->pattern, name, names->has_segments))
			return true;
	return table_get(&names->exact, name) != NULL;
}
