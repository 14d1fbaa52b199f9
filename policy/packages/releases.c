#include "policy/packages/releases.h"

#include "base/memory.h"

#include <stdlib.h>

enum {
	EMPTY_BYTES = 4096,
	ENTRY_BYTES = 96, /* with its share of the table */
};

struct releases *releases_new(struct slice url, int64_t now)
{
	struct releases *releases = NEW(struct releases);

	releases->owners = 1;
	releases->url = arena_copy(&releases->arena, url);
	releases->asked = now;
	releases->bytes = EMPTY_BYTES + url.length;
	return releases;
}

void releases_drop(struct releases *releases)
{
	if (!releases || --releases->owners)
		return;
	table_release(&releases->versions);
	table_release(&releases->files);
	arena_release(&releases->arena);
	free(releases);
}

struct release *releases_add(struct releases *releases, struct table *table, struct slice name)
{
	struct release *release = table_get(table, name);

	if (release || releases->bytes + ENTRY_BYTES + name.length > RELEASES_BYTES_MAX)
		return release;
	releases->bytes += ENTRY_BYTES + name.length;
	release = ARENA_NEW(&releases->arena, struct release, 1);
	table_put(table, arena_copy(&releases->arena, name), release);
	return release;
}

int64_t releases_published(const struct table *table, struct slice name)
{
	const struct release *release = table_get(table, name);

	return release ? release->published : 0;
}

struct releases *release_cache_take(struct release_cache *cache, struct slice url, int64_t since)
{
	struct releases *releases = table_get(&cache->by_url, url);

	if (!releases || releases->asked <= since)
		return NULL;
	releases->owners++;
	return releases;
}

static void drop_oldest(struct release_cache *cache)
{
	struct releases *oldest = cache->oldest;

	if (table_get(&cache->by_url, oldest->url) == oldest)
		table_remove(&cache->by_url, oldest->url);
	cache->oldest = oldest->newer;
	cache->bytes -= oldest->bytes;
	releases_drop(oldest);
}

void release_cache_add(struct release_cache *cache, struct releases *releases, int64_t since)
{
	if (releases->was_cached)
		return;
	releases->was_cached = true;
	while (cache->oldest &&
	       (cache->oldest->asked <= since || cache->bytes + releases->bytes > RELEASES_BYTES_MAX))
		drop_oldest(cache);
	releases->owners++;
	*(cache->oldest ? &cache->newest->newer : &cache->oldest) = releases;
	cache->newest = releases;
	cache->bytes += releases->bytes;
	/* The key of the entry that this replaces is freed earlier. */
	table_remove(&cache->by_url, releases->url);
	table_put(&cache->by_url, releases->url, releases);
}

void release_cache_release(struct release_cache *cache)
{
	while (cache->oldest)
		drop_oldest(cache);
	table_release(&cache->by_url);
}
