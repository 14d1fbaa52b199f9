#include "daemon/worker/dial/upstream.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "daemon/worker/core/tenant.h"
#include "daemon/worker/core/tls.h"
#include "daemon/worker/dial/dial.h"
#include "daemon/worker/http/origin_http1.h"
#include "daemon/worker/http/origin_http2.h"

#include <stdlib.h>

#define IDLE_TIME (30 * SECOND)

void upstream_close(struct upstream *upstream)
{
	if (upstream->closed)
		return;
	upstream->closed = true;
	pool_forget(upstream);
	if (upstream->driver && upstream->driver->stop)
		upstream->driver->stop(upstream);
	dial_free(STEAL(upstream->dial));
	stream_close(&upstream->stream, false);
	timer_release(&upstream->idle_timer);
	task_cancel(&upstream->task);
	task_schedule(&upstream->disposal);
}

void upstream_take_back(struct upstream *upstream, int64_t limit)
{
	upstream->reused = true;
	/* Leave a little before the origin does, or a request could cross its close. */
	if (--upstream->lent == 0)
		timer_set(&upstream->idle_timer, limit && limit < IDLE_TIME ? limit - SECOND : IDLE_TIME);
	task_schedule(&upstream->task);
	pool_refile(upstream);
}

static void fail_opening(struct upstream *upstream, struct failure failure)
{
	pool_opened(upstream, &failure);
}

static void finish_opening(struct upstream *upstream, const struct driver *driver)
{
	upstream->driver = driver;
	driver->start(upstream);
	task_schedule(&upstream->task);
	pool_opened(upstream, NULL);
}

/* A reload has changed the roots, so what this handshake verified no longer counts. */
static void start_over(struct upstream *upstream)
{
	struct pool_request *request = upstream->request;

	upstream_close(upstream);
	pool_acquire(request);
}

static void shake_hands(struct upstream *upstream)
{
	enum stream_handshake state = stream_handshake(&upstream->stream);
	const char *fault = tls_certificate_fault(upstream->stream.tls);

	if (state == HANDSHAKE_WAITING)
		return;
	if (upstream->roots_serial != tls_roots_serial(upstream->worker->tls))
		start_over(upstream);
	else if (fault)
		fail_opening(upstream, failure_of(REASON_ORIGIN_CERTIFICATE, fault));
	else if (state == HANDSHAKE_FAILED)
		fail_opening(upstream,
		             failure_of(REASON_CONNECT_FAILED, "the TLS handshake did not succeed"));
	else
		finish_opening(upstream,
		               tls_chose_http2(upstream->stream.tls) ? &http2_driver : &http1_driver);
}

static void await_dial(struct upstream *upstream)
{
	struct pool_request *request = upstream->request;
	const struct origin *origin = &request->permit->target->origin;
	struct dial_result result;

	if (!dial_advance(upstream->dial, &result))
		return;
	dial_free(STEAL(upstream->dial));
	upstream->address = result.endpoint.address;
	upstream->port = result.endpoint.port;
	upstream->asks_parent = result.is_parent;
	if (result.fd < 0) {
		fail_opening(upstream, result.failure);
		return;
	}
	stream_open(&upstream->stream, result.fd, &upstream->task);
	if (origin->scheme == SCHEME_HTTP) {
		finish_opening(upstream, &http1_driver);
		return;
	}
	SSL *tls = tls_connect(upstream->worker->tls, &origin->host, !request->upgrades);
	if (!tls) {
		fail_opening(upstream, failure_of(REASON_ORIGIN_CERTIFICATE, "it cannot be checked"));
		return;
	}
	upstream->roots_serial = tls_roots_serial(upstream->worker->tls);
	stream_start_tls(&upstream->stream, tls);
	shake_hands(upstream);
}

static void advance(struct task *task)
{
	struct upstream *upstream = CONTAINER_OF(task, struct upstream, task);

	if (upstream->dial) {
		await_dial(upstream);
	} else if (!upstream->driver) {
		shake_hands(upstream);
	} else {
		upstream->driver->advance(upstream);
		if (!upstream->closed)
			pool_refile(upstream);
	}
}

static void expire(struct timer *timer)
{
	upstream_close(CONTAINER_OF(timer, struct upstream, idle_timer));
}

static void dispose(struct task *task)
{
	struct upstream *upstream = CONTAINER_OF(task, struct upstream, disposal);

	free(upstream->state);
	free(upstream);
}

struct upstream *upstream_open(struct pool_request *request, struct origin_pool *origin_pool)
{
	struct upstream *upstream = NEW(struct upstream);
	bool is_plain = request->permit->target->origin.scheme == SCHEME_HTTP && !request->upgrades;

	upstream->worker = request->worker;
	upstream->origin_pool = origin_pool;
	upstream->era = request->pool->era;
	upstream->request = request;
	upstream->task = (struct task){.run = advance, .share = &request->tenant->share};
	upstream->disposal = (struct task){.run = dispose, .phase = PHASE_FREE};
	timer_init(&upstream->idle_timer, expire);
	upstream->dial = dial_start(request->worker, request->permit, request->tenant,
	                            is_plain ? DIAL_REQUESTS : DIAL_BYTES, &upstream->task);
	return upstream;
}
