#include "daemon/audit/review/suggest/widen.h"

#include "daemon/audit/review/facts.h"

enum {
	NAMES_LEAST = 8,
	DEPTH_MAX = 16, /* of a segment that can become a star */
};

/* Wants that differ in one segment. */
struct siblings {
	size_t count;
	struct want *wide;
};

/* Only reads are widened. A person must decide on a write to another repository or bucket. */
static bool can_widen(const struct want *want)
{
	return !want->is_settled && !want->doubt && facts_only_reads(want->method);
}

/* Writes the method and the path with a star at this depth. False if there is no name there. */
static bool make_key(struct buffer *key, const struct want *want, size_t depth)
{
	struct slice rest = slice_skip(want->path, 1), segment = {0};

	for (size_t i = 0; i < depth; i++)
		if (!slice_cut(&rest, '/', &segment))
			return false;
	segment = slice_head(rest, slice_find(rest, SLICE("/")));
	buffer_truncate(key, 0);
	buffer_add(key, want->method);
	buffer_add(key, slice_head(want->path, want->path.length - rest.length));
	buffer_add_byte(key, '*');
	buffer_add(key, slice_skip(rest, segment.length));
	return segment.length > 0;
}

static void settle(struct want *want, struct want *wide)
{
	want->is_settled = true;
	sum_add(&wide->count, want->count);
}

static struct want *add_wide(struct arena *arena, struct site_wants *site, const struct want *model,
                             struct slice key)
{
	struct want *wide = ARENA_NEW(arena, struct want, 1);

	*wide = (struct want){
		.method = model->method,
		.path = arena_copy(arena, slice_skip(key, model->method.length)),
		.service = model->service,
		.is_covered = {model->is_covered[0], model->is_covered[1]},
		.is_wide = true,
		.next = site->wants,
	};
	return site->wants = wide;
}

static void widen_at(struct arena *arena, struct site_wants *site, size_t depth)
{
	SCOPED(buffer_release) struct buffer key = buffer_growing(SIZE_MAX / 2);
	SCOPED(arena_release) struct arena scratch = {0};
	SCOPED(table_release) struct table groups = {0};

	for (const struct want *want = site->wants; want; want = want->next) {
		if (!can_widen(want) || !make_key(&key, want, depth))
			continue;

		struct siblings *group = table_get(&groups, buffer_slice(&key));
		if (!group) {
			group = ARENA_NEW(&scratch, struct siblings, 1);
			table_put(&groups, arena_copy(&scratch, buffer_slice(&key)), group);
		}
		group->count++;
	}
	for (struct want *want = site->wants; want; want = want->next) {
		if (!can_widen(want) || !make_key(&key, want, depth))
			continue;

		struct siblings *group = table_get(&groups, buffer_slice(&key));
		if (group->count < NAMES_LEAST)
			continue;
		if (!group->wide)
			group->wide = add_wide(arena, site, want, buffer_slice(&key));
		settle(want, group->wide);
	}
}

static bool covers(struct slice wide, struct slice path)
{
	for (struct slice a, b;;) {
		bool more = slice_cut(&wide, '/', &a);
		if (more != slice_cut(&path, '/', &b) ||
		    !(slice_equal(a, b) || (b.length && slice_equal(a, SLICE("*")))))
			return false;
		if (!more)
			return true;
	}
}

void widen_site(struct arena *arena, struct site_wants *site)
{
	/* A star might also match the suspicious calls. */
	if (site->has_suspect)
		return;
	for (size_t depth = DEPTH_MAX; depth--;)
		widen_at(arena, site, depth);
	for (struct want *wide = site->wants; wide && wide->is_wide; wide = wide->next)
		for (struct want *want = site->wants; !wide->is_settled && want; want = want->next)
			if (want != wide && can_widen(want) && slice_equal(want->method, wide->method) &&
			    covers(wide->path, want->path))
				settle(want, wide);
}
