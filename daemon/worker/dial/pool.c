#include "daemon/worker/dial/pool.h"

#include "base/memory.h"
#include "daemon/worker/dial/dial.h"
#include "daemon/worker/dial/upstream.h"

#include <stdlib.h>

enum {
	IDLE_MAX = 256,
	/* A burst of calls waits for connections to come free, and does not flood the origin. */
	OPENING_MAX = 32,
	KEY_MAX = 4 + HOST_LENGTH_MAX,
};

/* The connections to one origin, and the requests that wait for one. */
struct origin_pool {
	struct pool *pool;
	struct list available; /* the last is the newest, and so the likeliest to be open */
	struct list waiting;
	size_t members, opening;
	bool opens_many; /* false while one connection may turn out to serve every call */
	struct task task;
	size_t key_length;
	char key[KEY_MAX];
};

static void origin_pool_free(struct origin_pool *origin_pool)
{
	task_cancel(&origin_pool->task);
	free(origin_pool);
}

static void lend(struct upstream *upstream, struct pool_request *request)
{
	struct side *side = upstream->driver->lend(upstream);

	upstream->lent++;
	timer_clear(&upstream->idle_timer);
	pool_refile(upstream);
	request->endpoint = (struct endpoint){upstream->address, upstream->port};
	request->done(request, side, NULL);
}

static struct upstream *find_available(struct origin_pool *origin_pool,
                                       const struct pool_request *request)
{
	while (origin_pool->available.last) {
		struct upstream *upstream =
			LIST_ITEM(origin_pool->available.last, struct upstream, available);
		bool is_idle = upstream->lent == 0;

		if (upstream->era != origin_pool->pool->era || !upstream->driver->can_lend(upstream))
			pool_refile(upstream);
		else if (is_idle &&
		         (request->fresh || (!upstream->driver->multiplexes &&
		                             !stream_is_quiet(&upstream->stream, !request->repeatable))))
			upstream_close(upstream);
		else
			return upstream;
	}
	return NULL;
}

/* Serves the requests in turn. False once the first must wait. */
static bool serve_first(struct origin_pool *origin_pool)
{
	struct pool_request *request = LIST_ITEM(origin_pool->waiting.first, struct pool_request, link);
	struct upstream *upstream = request ? find_available(origin_pool, request) : NULL;

	if (!request ||
	    (!upstream && origin_pool->opening >= (origin_pool->opens_many ? OPENING_MAX : 1)))
		return false;
	list_remove(&request->link);
	request->origin_pool = NULL;
	if (upstream) {
		lend(upstream, request);
	} else {
		origin_pool->members++;
		origin_pool->opening++;
		request->opening = upstream_open(request, origin_pool);
		request->opening->is_opening = true;
	}
	return true;
}

static void tend(struct task *task)
{
	struct origin_pool *origin_pool = CONTAINER_OF(task, struct origin_pool, task);

	while (serve_first(origin_pool))
		;
	if (origin_pool->members == 0 && origin_pool->waiting.count == 0) {
		table_remove(&origin_pool->pool->origin_pools,
		             slice_make(origin_pool->key, origin_pool->key_length));
		origin_pool_free(origin_pool);
	}
}

static struct origin_pool *origin_pool_for(const struct pool_request *request)
{
	const struct origin *origin = &request->permit->target->origin;
	char storage[KEY_MAX];
	struct buffer key = buffer_fixed(storage, sizeof storage);

	buffer_add_number(&key, origin->scheme, 1);
	buffer_add_number(&key, request->upgrades, 1);
	buffer_add_number(&key, origin->port, 2);
	buffer_add(&key, host_slice(&origin->host));

	struct origin_pool *origin_pool = table_get(&request->pool->origin_pools, buffer_slice(&key));
	if (origin_pool)
		return origin_pool;
	origin_pool = NEW(struct origin_pool);
	origin_pool->pool = request->pool;
	origin_pool->opens_many = origin->scheme == SCHEME_HTTP || request->upgrades;
	origin_pool->task.run = tend;
	origin_pool->key_length = buffer_length(&key);
	memcpy(origin_pool->key, storage, origin_pool->key_length);
	table_put(&request->pool->origin_pools, slice_make(origin_pool->key, origin_pool->key_length),
	          origin_pool);
	return origin_pool;
}

void pool_acquire(struct pool_request *request)
{
	struct origin_pool *origin_pool = request->origin_pool = origin_pool_for(request);

	list_append(&origin_pool->waiting, &request->link);
	if (origin_pool->waiting.count == 1)
		serve_first(origin_pool);
}

static void end_opening(struct upstream *upstream)
{
	if (!upstream->is_opening)
		return;
	upstream->is_opening = false;
	upstream->origin_pool->opening--;
	task_schedule(&upstream->origin_pool->task);
}

void pool_opened(struct upstream *upstream, const struct failure *failure)
{
	struct pool_request *request = STEAL(upstream->request);

	request->opening = NULL;
	/* After a failure the others try side by side, and do not each wait for the last to fail. */
	upstream->origin_pool->opens_many = failure || !upstream->driver->multiplexes;
	if (!failure) {
		lend(upstream, request);
		return;
	}
	request->endpoint = (struct endpoint){upstream->address, upstream->port};
	upstream_close(upstream);
	request->done(request, NULL, failure);
}

void pool_refile(struct upstream *upstream)
{
	struct origin_pool *origin_pool = upstream->origin_pool;
	struct pool *pool = origin_pool->pool;
	bool can_lend = upstream->era == pool->era && upstream->driver->can_lend(upstream);

	if (!upstream->awaits_limit)
		end_opening(upstream);
	if (!can_lend)
		list_remove(&upstream->available);
	else if (!upstream->available.list)
		list_append(&origin_pool->available, &upstream->available);
	if (can_lend && origin_pool->waiting.first)
		task_schedule(&origin_pool->task);

	if (upstream->lent)
		list_remove(&upstream->idle);
	else if (!can_lend)
		upstream_close(upstream);
	else if (!upstream->idle.list)
		list_append(&pool->idle, &upstream->idle);
	/* Connections that a waiting request is about to take are not spare. */
	if (pool->idle.count > IDLE_MAX + origin_pool->waiting.count)
		timer_set(&LIST_ITEM(pool->idle.first, struct upstream, idle)->idle_timer, 0);
}

void pool_forget(struct upstream *upstream)
{
	if (upstream->request)
		STEAL(upstream->request)->opening = NULL;
	end_opening(upstream);
	list_remove(&upstream->available);
	list_remove(&upstream->idle);
	upstream->origin_pool->members--;
	task_schedule(&upstream->origin_pool->task);
}

struct failure pool_lateness(const struct pool_request *request)
{
	return dial_lateness(request->opening ? request->opening->dial : NULL);
}

void pool_cancel(struct pool_request *request)
{
	if (request->opening)
		upstream_close(request->opening);
	list_remove(&request->link);
	if (request->origin_pool)
		task_schedule(&STEAL(request->origin_pool)->task);
}

bool pool_review(const struct pool_request *request)
{
	const struct upstream *opening = request->opening;
	struct endpoint endpoint =
		opening ? (struct endpoint){opening->address, opening->port} : request->endpoint;

	return dial_is_permitted(request->permit, &endpoint);
}

void pool_renew(struct pool *pool)
{
	pool->era++;
	LIST_EACH (upstream, struct upstream, idle, &pool->idle)
		upstream_close(upstream);
}

void pool_release(struct pool *pool)
{
	struct origin_pool *origin_pool;

	pool_renew(pool);
	TABLE_EACH (origin_pool, &pool->origin_pools)
		origin_pool_free(origin_pool);
	table_release(&pool->origin_pools);
}
