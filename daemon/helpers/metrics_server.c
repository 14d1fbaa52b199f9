#include "daemon/helpers/metrics_server.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "daemon/io/acceptor.h"
#include "daemon/io/channel.h"
#include "daemon/io/stream.h"
#include "daemon/ipc/confine.h"
#include "daemon/ipc/messages.h"
#include "daemon/wire/http1/http1_head.h"
#include "daemon/wire/http1/http1_write.h"

#include <stdlib.h>

enum {
	VISITS_MAX = 64
};
#define VISIT_TIME (10 * SECOND)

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
	struct list doors;
	struct list visits; /* oldest first */
	/* An answer that is on its way may be older than a new request, which waits for the next. */
	struct list asked, unasked;
	bool is_asking;
};

struct door {
	struct metrics_server *metrics_server;
	struct link link;
	struct acceptor acceptor;
};

/* A connection, which carries one request. */
struct visit {
	struct metrics_server *metrics_server;
	struct link link, waiting;
	struct stream stream;
	struct task task;
	struct timer deadline;
	struct http1_scan scan;
	enum page page;
	bool was_read, is_head;
};

static void visit_free(struct visit *visit)
{
	list_remove(&visit->link);
	list_remove(&visit->waiting);
	stream_close(&visit->stream, false);
	task_cancel(&visit->task);
	timer_release(&visit->deadline);
	free(visit);
}

static void respond(struct visit *visit, unsigned status, struct slice body)
{
	bool is_exposition = status == 200 && visit->page == PAGE_METRICS;
	struct field fields[] = {
		{SLICE("Content-Type"), is_exposition ? SLICE("text/plain; version=0.0.4; charset=utf-8")
	                                          : SLICE("text/plain; charset=utf-8")},
		{SLICE("Allow"), SLICE("GET, HEAD")},
	};
	struct message response = {
		.status = status,
		.phrase = status == 200 ? SLICE("OK") : SLICE("Error"),
		.fields = {fields, status == 405 ? 2 : 1},
		.has_length = true,
		.length = body.length,
	};

	list_remove(&visit->waiting);
	http1_write_response(stream_output(&visit->stream), &response, false, "close");
	if (!visit->is_head)
		buffer_add(stream_output(&visit->stream), body);
	stream_finish(&visit->stream, false);
}

static void ask_keeper(struct metrics_server *metrics_server)
{
	if (metrics_server->is_asking || !metrics_server->unasked.first)
		return;
	while (metrics_server->unasked.first)
		list_append(&metrics_server->asked, metrics_server->unasked.first);
	metrics_server->is_asking = true;
	channel_send(&metrics_server->keeper, &(struct packet){.type = FROM_METRICS_SERVER_QUESTION});
}

static void route(struct visit *visit, const struct message *request)
{
	visit->is_head = slice_equal(request->method, SLICE("HEAD"));
	while (visit->page < PAGE_COUNT && !slice_equal(request->path, paths[visit->page]))
		visit->page++;
	if (visit->page == PAGE_COUNT) {
		respond(visit, 404, SLICE("keymoat serves /metrics, /healthz and /readyz here\n"));
	} else if (!visit->is_head && !slice_equal(request->method, SLICE("GET"))) {
		respond(visit, 405, SLICE("use GET or HEAD\n"));
	} else {
		list_append(&visit->metrics_server->unasked, &visit->waiting);
		ask_keeper(visit->metrics_server);
	}
}

/* Does nothing until the head is whole. */
static void read_request(struct visit *visit)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct slice input = buffer_slice(&visit->stream.in);
	struct http1_terms terms = {0};
	struct message request = {0};
	struct failure failure;
	bool valid = http1_scan(&visit->scan, HTTP1_REQUEST, input, &failure);

	if (valid && !visit->scan.done)
		return;
	visit->was_read = true;

	struct http1_text text = {slice_head(input, visit->scan.length), visit->scan.lines, &arena};
	if (valid && http1_parse_request(text, &request, &terms, &failure))
		route(visit, &request);
	else
		respond(visit, 400, slice_of(arena_format(&arena, "%s\n", failure.cause)));
}

static void advance(struct task *task)
{
	struct visit *visit = CONTAINER_OF(task, struct visit, task);
	struct stream *stream = &visit->stream;

	while (!visit->was_read && stream->input == STREAM_OPEN && stream_fill(stream))
		read_request(visit);
	if (visit->was_read ? stream->finished : stream->input != STREAM_OPEN)
		visit_free(visit);
}

static void on_deadline(struct timer *timer)
{
	visit_free(CONTAINER_OF(timer, struct visit, deadline));
}

/* The oldest gives way, so that idle connections cannot keep a probe out. */
static void on_accepted(struct acceptor *acceptor, int fd, const struct address *peer)
{
	struct metrics_server *metrics_server =
		CONTAINER_OF(acceptor, struct door, acceptor)->metrics_server;
	struct visit *visit = NEW(struct visit);

	(void)peer;
	if (metrics_server->visits.count == VISITS_MAX)
		visit_free(LIST_ITEM(metrics_server->visits.first, struct visit, link));
	*visit = (struct visit){.metrics_server = metrics_server, .task.run = advance};
	list_append(&metrics_server->visits, &visit->link);
	stream_open(&visit->stream, fd, &visit->task);
	timer_init(&visit->deadline, on_deadline);
	timer_set(&visit->deadline, VISIT_TIME);
	task_schedule(&visit->task);
}

static struct metrics_server *metrics_server_of(struct channel *channel)
{
	return CONTAINER_OF(channel, struct metrics_server, keeper);
}

static void answer_all(struct metrics_server *metrics_server, struct slice hindrance,
                       struct slice exposition)
{
	SCOPED(memory_release) char *why = memory_format("%.*s\n", SLICE_ARGS(hindrance));

	LIST_EACH (visit, struct visit, waiting, &metrics_server->asked) {
		if (visit->page == PAGE_METRICS)
			respond(visit, exposition.length ? 200 : 503, exposition);
		else if (visit->page == PAGE_READINESS && hindrance.length)
			respond(visit, 503, slice_of(why));
		else
			respond(visit, 200, SLICE("ok\n"));
	}
	metrics_server->is_asking = false;
	ask_keeper(metrics_server);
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
	struct door *door = NEW(struct door);

	(void)body;
	door->metrics_server = metrics_server_of(channel);
	list_append(&door->metrics_server->doors, &door->link);
	acceptor_open(&door->acceptor, fd_steal(&fds[0]), on_accepted);
	return true;
}

static void close_doors(struct metrics_server *metrics_server)
{
	LIST_EACH (door, struct door, link, &metrics_server->doors) {
		list_remove(&door->link);
		acceptor_close(&door->acceptor);
		free(door);
	}
}

static bool on_forget(struct channel *channel, struct reader *body, int *fds)
{
	(void)body;
	(void)fds;
	close_doors(metrics_server_of(channel));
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
	struct metrics_server metrics_server = {0};
	struct error error;

	child_settle("keymoat-herald");
	loop_open();
	channel_open(&metrics_server.keeper, CHILD_CHANNEL_FD, &owner);

	bool confined = confine(CONFINE_METRICS_SERVER, &error);
	if (confined)
		loop_run();
	else
		notice("cannot serve the metrics: %s", error.text);
	LIST_EACH (visit, struct visit, link, &metrics_server.visits)
		visit_free(visit);
	close_doors(&metrics_server);
	channel_close(&metrics_server.keeper);
	loop_close();
	return confined ? EXIT_SUCCESS : EXIT_FAILURE;
}
