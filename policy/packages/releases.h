/* What a registry said about when each version of one package was published, and a cache of that.
 */
#pragma once

#include "base/arena.h"
#include "base/table.h"

enum {
	RELEASES_BYTES_MAX = 16 * 1024 * 1024, /* for one package, and for a whole cache */
};

struct release {
	int64_t published; /* a wall time, or 0 if it is not known */
	bool is_offered;   /* npm also gives the times of versions that were withdrawn */
};

/* It has several owners, and is not changed once it is in a cache. */
struct releases {
	struct table versions, files; /* of struct release; only PyPI dates each file */
	struct slice latest;          /* npm's tag */
	size_t bytes;                 /* roughly, of memory */
	struct arena arena;

	/* Private. */
	unsigned owners;
	bool was_cached;
	struct slice url;
	int64_t asked;
	struct releases *newer;
};

/* `url` is where they are asked for, and `now` is on the boot clock. */
MUST_USE struct releases *releases_new(struct slice url, int64_t now);

/* Takes NULL too. */
void releases_drop(struct releases *releases);

/* Finds or adds an entry in one of the two tables. NULL beyond RELEASES_BYTES_MAX. */
struct release *releases_add(struct releases *releases, struct table *table, struct slice name);

/* 0 if the table has no time for this name. */
int64_t releases_published(const struct table *table, struct slice name);

/* The zero value is empty. */
struct release_cache {
	struct table by_url;
	struct releases *oldest, *newest;
	size_t bytes;
};

/* Returns releases that were asked for after `since`, which the caller must drop; or NULL. */
struct releases *release_cache_take(struct release_cache *cache, struct slice url, int64_t since);

/*
 * Becomes another owner, unless the releases were added before. It drops those that were asked for
 * before `since`, and the oldest if it is full.
 */
void release_cache_add(struct release_cache *cache, struct releases *releases, int64_t since);

void release_cache_release(struct release_cache *cache);
