#include "daemon/helpers/metrics_server.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "daemon/httpd/httpd.h"
#include "daemon/io/channel.h"
#include "daemon/ipc/confine.h"
#include "daemon/ipc/messages.h"

#include <stdlib.h>

enum page {
	PAGE_METRICS,
	PAGE_HEALTH,
	PAGE_READINESS,
	PAGE_COUNT
};

static const struct slice paths[PAGE_COUNT] = {
	[PAGE_METRICS] = SLICE_INIT("/metrics"),
	[PAGE_HEALTH] = SLICE_INIT("/healthz"),
	[PAGE_READINESS] = SLICE_INIT("/readyz"),
};

struct metrics_server {
	struct channel keeper;
	struct httpd httpd;
	/* A page that is on its way may be older than a new request, which waits for the next page. */
	struct list asked, unasked;
	bool is_asking;
};

struct metrics_request {
	struct httpd_request http;
	struct link waiting; /* in `asked` or `unasked` */
	enum page page;
};

static struct metrics_request *request_of(struct httpd_request *http)
{
	return CONTAINER_OF(http, struct metrics_request, http);
}

static void stop_waiting(struct httpd_request *http)
{
	list_remove(&request_of(http)->waiting);
}

static void respond(struct metrics_request *request, unsigned status, struct slice body)
{
	bool is_exposition = status == 200 && request->page == PAGE_METRICS;
	struct field fields[] = {
		{SLICE("Content-Type"), is_exposition ? SLICE("text/plain; version=0.0.4; charset=utf-8")
	                                          : SLICE("text/plain; charset=utf-8")},
		{SLICE("Allow"), SLICE("GET, HEAD")},
	};

	stop_waiting(&request->http);
	httpd_respond(&request->http, status, (struct fields){fields, status == 405 ? 2 : 1}, body);
}

static void ask_keeper(struct metrics_server *server)
{
	if (server->is_asking || !server->unasked.first)
		return;
	while (server->unasked.first)
		list_append(&server->asked, server->unasked.first);
	server->is_asking = true;
	channel_send(&server->keeper, &(struct packet){.type = FROM_METRICS_SERVER_QUESTION});
}

static void serve(struct httpd_request *http, const struct message *head)
{
	struct metrics_server *server = CONTAINER_OF(http->httpd, struct metrics_server, httpd);
	struct metrics_request *request = request_of(http);
	bool is_head = slice_equal(head->method, SLICE("HEAD"));

	http->omits_body = is_head;
	while (request->page < PAGE_COUNT && !slice_equal(head->path, paths[request->page]))
		request->page++;
	if (request->page == PAGE_COUNT) {
		respond(request, 404, SLICE("keymoat serves /metrics, /healthz and /readyz here\n"));
	} else if (!is_head && !slice_equal(head->method, SLICE("GET"))) {
		respond(request, 405, SLICE("use GET or HEAD\n"));
	} else {
		list_append(&server->unasked, &request->waiting);
		ask_keeper(server);
	}
}

static void refuse_malformed(struct httpd_request *http, const char *cause)
{
	SCOPED(memory_release) char *line = memory_format("%s\n", cause);

	respond(request_of(http), 400, slice_of(line));
}

static const struct httpd_options httpd_options = {
	.request_size = sizeof(struct metrics_request),
	.connections_max = 64,
	.evicts_oldest = true, /* so that idle connections cannot keep a health check out */
	.timeout = 10 * SECOND,
	.serve = serve,
	.refuse_malformed = refuse_malformed,
	.release = stop_waiting,
};

static struct metrics_server *metrics_server_of(struct channel *channel)
{
	return CONTAINER_OF(channel, struct metrics_server, keeper);
}

static void answer_all(struct metrics_server *server, struct slice why_unready,
                       struct slice exposition)
{
	SCOPED(memory_release) char *why = memory_format("%.*s\n", SLICE_ARGS(why_unready));

	LIST_EACH (request, struct metrics_request, waiting, &server->asked) {
		if (request->page == PAGE_METRICS)
			respond(request, exposition.length ? 200 : 503, exposition);
		else if (request->page == PAGE_READINESS && why_unready.length)
			respond(request, 503, slice_of(why));
		else
			respond(request, 200, SLICE("ok\n"));
	}
	server->is_asking = false;
	ask_keeper(server);
}

static bool on_page(struct channel *channel, struct reader *body, int *fds)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(METRICS_PAGE_MAX);
	bool is_whole = file_read_all(fds[0], &text);

	answer_all(metrics_server_of(channel), body->rest, is_whole ? buffer_slice(&text) : SLICE(""));
	return true;
}

static bool on_no_page(struct channel *channel, struct reader *body, int *fds)
{
	(void)fds;
	answer_all(metrics_server_of(channel), body->rest, SLICE(""));
	return true;
}

static bool on_listener(struct channel *channel, struct reader *body, int *fds)
{
	(void)body;
	httpd_listen(&metrics_server_of(channel)->httpd, fd_steal(&fds[0]));
	return true;
}

static bool on_forget(struct channel *channel, struct reader *body, int *fds)
{
	(void)body;
	(void)fds;
	httpd_stop_listening(&metrics_server_of(channel)->httpd);
	return true;
}

static void on_ended(struct channel *channel, bool broken)
{
	(void)channel;
	(void)broken;
	loop_stop();
}

int metrics_server_main(void)
{
	static const struct channel_route routes[] = {
		{TO_METRICS_SERVER_FORGET, 0, 0, on_forget},
		{TO_METRICS_SERVER_LISTENER, 0, 1, on_listener},
		{TO_METRICS_SERVER_PAGE, CHANNEL_BODY_MAX, 1, on_page},
		{TO_METRICS_SERVER_NO_PAGE, CHANNEL_BODY_MAX, 0, on_no_page},
	};
	static const struct channel_owner owner = {routes, COUNT_OF(routes), on_ended};
	struct metrics_server server = {.httpd.options = &httpd_options};
	struct error error;

	child_settle("keymoat-herald");
	loop_open();
	channel_open(&server.keeper, CHILD_CHANNEL_FD, &owner);

	bool confined = confine(CONFINE_METRICS_SERVER, &error);
	if (confined)
		loop_run();
	else
		notice("cannot serve the metrics: %s", error.text);
	httpd_close(&server.httpd);
	channel_close(&server.keeper);
	loop_close();
	return confined ? EXIT_SUCCESS : EXIT_FAILURE;
}
