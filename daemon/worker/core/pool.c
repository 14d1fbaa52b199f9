#include "daemon/worker/core/pool.h"

#include "base/memory.h"
#include "base/os/clock.h"

#include <stdlib.h>

enum {
	IDLE_MAX = 256,
	/* Dials at once to one origin. Further calls wait, so that a burst does not flood it. */
	OPENING_MAX = 32,
	KEY_MAX = 4 + HOST_LENGTH_MAX,
};
#define IDLE_TIME (30 * SECOND)

/* The connections to one origin, and the requests that wait for one. */
struct origin_pool {
	struct pool *pool;
	struct list available; /* newest last; the newest is the most likely to be still open */
	struct list waiting;
	size_t connections, opening;
	bool opens_many; /* false while the origin may speak HTTP/2, which needs one connection */
	struct task task;
	size_t key_length;
	char key[KEY_MAX];
};

static void origin_pool_free(struct origin_pool *origin_pool)
{
	task_cancel(&origin_pool->task);
	free(origin_pool);
}

static bool can_lend(const struct pool_connection *connection)
{
	const struct pool *pool = connection->origin_pool->pool;

	return connection->generation == pool->generation && pool->connector->can_lend(connection);
}

static void lend(struct pool_connection *connection, struct pool_request *request)
{
	struct side *side = request->pool->connector->lend(connection);

	connection->lent++;
	timer_clear(&connection->idle_timer);
	pool_update(connection);
	request->endpoint = connection->endpoint;
	request->done(request, side, NULL);
}

static struct pool_connection *find_available(struct origin_pool *origin_pool,
                                              const struct pool_request *request)
{
	while (origin_pool->available.last) {
		struct pool_connection *connection =
			LIST_ITEM(origin_pool->available.last, struct pool_connection, available);
		bool is_idle = connection->lent == 0;

		if (!can_lend(connection))
			pool_update(connection);
		else if (is_idle && (request->fresh ||
		                     (!connection->multiplexes && !request->pool->connector->is_quiet(
															  connection, !request->repeatable))))
			pool_close(connection);
		else
			return connection;
	}
	return NULL;
}

static void on_idle_timeout(struct timer *timer)
{
	pool_close(CONTAINER_OF(timer, struct pool_connection, idle_timer));
}

static void open_for(struct pool_request *request, struct origin_pool *origin_pool)
{
	struct pool_connection *connection = request->pool->connector->open(request);

	connection->request = request;
	connection->origin_pool = origin_pool;
	connection->generation = request->pool->generation;
	connection->counts_as_opening = true;
	timer_init(&connection->idle_timer, on_idle_timeout);
	origin_pool->connections++;
	origin_pool->opening++;
	request->opening = connection;
}

/* Serves the oldest waiting request. False if there is none, or if it must wait longer. */
static bool serve_first(struct origin_pool *origin_pool)
{
	struct pool_request *request = LIST_ITEM(origin_pool->waiting.first, struct pool_request, link);
	struct pool_connection *connection = request ? find_available(origin_pool, request) : NULL;

	if (!request ||
	    (!connection && origin_pool->opening >= (origin_pool->opens_many ? OPENING_MAX : 1)))
		return false;
	list_remove(&request->link);
	request->origin_pool = NULL;
	if (connection)
		lend(connection, request);
	else
		open_for(request, origin_pool);
	return true;
}

/* Serves the waiting requests, and frees the origin's pool once it is empty. */
static void serve_waiting(struct task *task)
{
	struct origin_pool *origin_pool = CONTAINER_OF(task, struct origin_pool, task);

	while (serve_first(origin_pool))
		;
	if (origin_pool->connections == 0 && origin_pool->waiting.count == 0) {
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
	origin_pool->opens_many = !protocol_of(origin->scheme)->starts_with_tls || request->upgrades;
	origin_pool->task.run = serve_waiting;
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

static void end_opening(struct pool_connection *connection)
{
	if (!connection->counts_as_opening)
		return;
	connection->counts_as_opening = false;
	connection->origin_pool->opening--;
	task_schedule(&connection->origin_pool->task);
}

void pool_opened(struct pool_connection *connection, const struct failure *failure)
{
	struct pool_request *request = STEAL(connection->request);

	request->opening = NULL;
	/* After a failure the waiting requests dial in parallel, instead of failing one by one. */
	connection->origin_pool->opens_many = failure || !connection->multiplexes;
	if (!failure) {
		lend(connection, request);
		return;
	}
	request->endpoint = connection->endpoint;
	pool_close(connection);
	request->done(request, NULL, failure);
}

void pool_update(struct pool_connection *connection)
{
	struct origin_pool *origin_pool = connection->origin_pool;
	struct pool *pool = origin_pool->pool;
	bool usable = can_lend(connection);

	if (!connection->awaits_limit)
		end_opening(connection);
	if (!usable)
		list_remove(&connection->available);
	else if (!connection->available.list)
		list_append(&origin_pool->available, &connection->available);
	if (usable && origin_pool->waiting.first)
		task_schedule(&origin_pool->task);

	if (connection->lent)
		list_remove(&connection->idle);
	else if (!usable)
		pool_close(connection);
	else if (!connection->idle.list)
		list_append(&pool->idle, &connection->idle);
	/* Connections that a waiting request is about to take do not count as surplus. */
	if (pool->idle.count > IDLE_MAX + origin_pool->waiting.count)
		timer_set(&LIST_ITEM(pool->idle.first, struct pool_connection, idle)->idle_timer, 0);
}

void pool_take_back(struct pool_connection *connection, int64_t idle_limit)
{
	/* Close a little before the origin does, or a request could be sent just as it closes. */
	if (--connection->lent == 0)
		timer_set(&connection->idle_timer,
		          idle_limit && idle_limit < IDLE_TIME ? idle_limit - SECOND : IDLE_TIME);
	pool_update(connection);
}

void pool_close(struct pool_connection *connection)
{
	struct origin_pool *origin_pool = connection->origin_pool;

	if (connection->closed)
		return;
	connection->closed = true;
	if (connection->request)
		STEAL(connection->request)->opening = NULL;
	end_opening(connection);
	list_remove(&connection->available);
	list_remove(&connection->idle);
	timer_release(&connection->idle_timer);
	origin_pool->connections--;
	task_schedule(&origin_pool->task);
	origin_pool->pool->connector->close(connection);
}

void pool_cancel(struct pool_request *request)
{
	if (request->opening)
		pool_close(request->opening);
	list_remove(&request->link);
	if (request->origin_pool)
		task_schedule(&STEAL(request->origin_pool)->task);
}

const struct endpoint *pool_endpoint(const struct pool_request *request)
{
	return request->opening ? &request->opening->endpoint : &request->endpoint;
}

void pool_renew(struct pool *pool)
{
	pool->generation++;
	LIST_EACH (connection, struct pool_connection, idle, &pool->idle)
		pool_close(connection);
}

void pool_release(struct pool *pool)
{
	struct origin_pool *origin_pool;

	pool_renew(pool);
	TABLE_EACH (origin_pool, &pool->origin_pools)
		origin_pool_free(origin_pool);
	table_release(&pool->origin_pools);
}
