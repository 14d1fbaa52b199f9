#include "daemon/worker/dial/upstream.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "daemon/io/channel.h"
#include "daemon/io/socket.h"
#include "daemon/io/stream_tls.h"
#include "daemon/worker/core/tls.h"
#include "daemon/worker/dial/dial.h"

#include <stdlib.h>
#include <sys/socket.h>

static struct upstream *upstream_of(const struct pool_connection *connection)
{
	return CONTAINER_OF(connection, struct upstream, pooled);
}

static const struct upstream_connector *connector_of(const struct upstream *upstream)
{
	return CONTAINER_OF(upstream->tenant->pool.connector, struct upstream_connector, base);
}

void upstream_take_back(struct upstream *upstream, int64_t idle_limit)
{
	upstream->reused = true;
	task_schedule(&upstream->task);
	pool_take_back(&upstream->pooled, idle_limit);
}

struct failure upstream_timeout_failure(const struct pool_request *request)
{
	return dial_timeout_failure(request->opening ? upstream_of(request->opening)->dial : NULL);
}

static void fail_opening(struct upstream *upstream, struct failure failure)
{
	pool_opened(&upstream->pooled, &failure);
}

static void finish_opening(struct upstream *upstream, const struct driver *driver)
{
	upstream->driver = driver;
	driver->start(upstream);
	task_schedule(&upstream->task);
	pool_opened(&upstream->pooled, NULL);
}

/* A reload changed the trusted roots during the handshake, so its result no longer counts. */
static void start_over(struct upstream *upstream)
{
	struct pool_request *request = upstream->pooled.request;

	pool_close(&upstream->pooled);
	pool_acquire(request);
}

static void shake_hands(struct upstream *upstream)
{
	const struct upstream_connector *connector = connector_of(upstream);
	enum stream_handshake state = stream_handshake(&upstream->stream);
	const char *fault = tls_certificate_fault(upstream->stream.tls);

	if (state == HANDSHAKE_WAITING)
		return;
	if (upstream->roots_serial != tls_roots_serial(connector->tls))
		start_over(upstream);
	else if (fault)
		fail_opening(upstream, failure_of(REASON_ORIGIN_CERTIFICATE, fault));
	else if (state == HANDSHAKE_FAILED)
		fail_opening(upstream,
		             failure_of(REASON_CONNECT_FAILED, "the TLS handshake did not succeed"));
	else
		finish_opening(upstream,
		               tls_chose_http2(upstream->stream.tls) ? connector->http2 : connector->http1);
}

static void await_dial(struct upstream *upstream)
{
	struct pool_request *request = upstream->pooled.request;
	const struct origin *origin = &request->permit->target->origin;
	const struct upstream_connector *connector = connector_of(upstream);
	struct dial_result result;

	if (!dial_advance(upstream->dial, &result))
		return;
	dial_free(STEAL(upstream->dial));
	upstream->pooled.endpoint = result.endpoint;
	upstream->asks_parent = result.is_parent;
	if (result.fd < 0) {
		fail_opening(upstream, result.failure);
		return;
	}
	stream_open(&upstream->stream, result.fd, &upstream->task);
	if (!protocol_of(origin->scheme)->starts_with_tls) {
		finish_opening(upstream, connector->http1);
		return;
	}
	SSL *tls = tls_connect(connector->tls, &origin->host, !request->upgrades);
	if (!tls) {
		fail_opening(upstream, failure_of(REASON_ORIGIN_CERTIFICATE, "it cannot be checked"));
		return;
	}
	upstream->roots_serial = tls_roots_serial(connector->tls);
	stream_start_tls(&upstream->stream, tls);
	shake_hands(upstream);
}

static void connect_to_tool(struct upstream *upstream)
{
	const struct upstream_connector *connector = connector_of(upstream);
	const struct host *host = &upstream->pooled.request->permit->target->origin.host;
	int bridge = tool_channels_find(&connector->tools, tool_name_of_host(host));
	int pair[2] = {-1, -1};
	bool is_sent = bridge >= 0 &&
	               socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, pair) == 0 &&
	               (pair[0] = socket_admit(pair[0])) >= 0 &&
	               packet_send(bridge, &(struct packet){TO_BRIDGE_CONNECTION, {0}, {pair[1]}, 1});

	fd_close(&pair[1]);
	if (is_sent) {
		stream_open(&upstream->stream, pair[0], &upstream->task);
		finish_opening(upstream, connector->http1);
		return;
	}
	fd_close(&pair[0]);
	fail_opening(upstream, failure_of(REASON_CONNECT_FAILED,
	                                  bridge < 0 ? "only `run` and `agent` start tools"
	                                             : "the tool's bridge is busy or has ended"));
}

static void advance(struct task *task)
{
	struct upstream *upstream = CONTAINER_OF(task, struct upstream, task);

	if (upstream->dial) {
		await_dial(upstream);
	} else if (upstream->is_to_tool && !upstream->driver) {
		connect_to_tool(upstream);
	} else if (!upstream->driver) {
		shake_hands(upstream);
	} else {
		upstream->driver->advance(upstream);
		if (!upstream->pooled.closed)
			pool_update(&upstream->pooled);
	}
}

static void dispose(struct task *task)
{
	struct upstream *upstream = CONTAINER_OF(task, struct upstream, disposal);

	free(upstream->state);
	free(upstream);
}

static struct pool_connection *open_connection(struct pool_request *request)
{
	struct tenant *tenant = CONTAINER_OF(request->pool, struct tenant, pool);
	struct upstream *upstream = NEW(struct upstream);
	enum scheme scheme = request->permit->target->origin.scheme;
	bool is_plain = !protocol_of(scheme)->starts_with_tls && !request->upgrades;

	upstream->tenant = tenant;
	upstream->task = (struct task){.run = advance, .gate = &tenant->share.gate};
	upstream->disposal = (struct task){.run = dispose, .phase = PHASE_FREE};
	upstream->is_to_tool = tool_name_of_host(&request->permit->target->origin.host).length > 0;
	if (upstream->is_to_tool)
		task_schedule(&upstream->task);
	else
		upstream->dial = dial_start(connector_of(upstream)->resolver, request->permit, tenant,
		                            is_plain ? DIAL_REQUESTS : DIAL_BYTES, &upstream->task);
	return &upstream->pooled;
}

static bool can_lend(const struct pool_connection *connection)
{
	return upstream_of(connection)->driver->can_lend(upstream_of(connection));
}

static struct side *lend(struct pool_connection *connection)
{
	return upstream_of(connection)->driver->lend(upstream_of(connection));
}

static bool is_quiet(struct pool_connection *connection, bool probe)
{
	return stream_is_quiet(&upstream_of(connection)->stream, probe);
}

static void close_connection(struct pool_connection *connection)
{
	struct upstream *upstream = upstream_of(connection);

	if (upstream->driver && upstream->driver->stop)
		upstream->driver->stop(upstream);
	dial_free(STEAL(upstream->dial));
	stream_close(&upstream->stream, false);
	task_cancel(&upstream->task);
	task_schedule(&upstream->disposal);
}

const struct pool_connector upstream_connector_base = {open_connection, can_lend, lend, is_quiet,
                                                       close_connection};
