#include "daemon/tools/bridge.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "daemon/inspect/json/strict_json.h"
#include "daemon/ipc/confine.h"
#include "daemon/ipc/messages.h"
#include "daemon/ipc/tool_channels.h"
#include "daemon/tools/protocol.h"
#include "daemon/tools/tool_session.h"
#include "daemon/wire/http1/http1_head.h"

#include <inttypes.h>
#include <stdlib.h>

struct bridge {
	struct channel launcher, workers;
	struct list connections, sessions;
	uint64_t timeout;
};

/* A connection from a worker, which carries one request. */
struct connection {
	struct bridge *bridge;
	struct link link;
	struct stream stream;
	struct http1_scan scan;
	bool is_answered;
	struct task task;
};

static void stop_if_idle(struct list *sessions)
{
	const struct bridge *bridge = CONTAINER_OF(sessions, struct bridge, sessions);

	if (bridge->workers.fd < 0 && sessions->count == 0)
		loop_stop();
}

static void connection_free(struct connection *connection)
{
	stream_close(&connection->stream, false);
	task_cancel(&connection->task);
	list_remove(&connection->link);
	free(connection);
}

/* `message` says why, in the form of the worker's own refusals. */
static void respond(struct connection *connection, const char *status, const char *message)
{
	SCOPED(memory_release)
	char *body = message ? memory_format("{\"message\":\"keymoat: %s\"}", message) : NULL;

	buffer_format(stream_output(&connection->stream),
	              "HTTP/1.1 %s\r\nContent-Length: %zu\r\nConnection: close\r\n\r\n%s", status,
	              slice_of(body).length, body ? body : "");
	stream_finish(&connection->stream, false);
	connection->is_answered = true;
}

/* Returns whether a session has taken the socket. */
static bool open_session(struct connection *connection)
{
	struct bridge *bridge = connection->bridge;
	struct tool_session *session = bridge->sessions.count < TOOL_SESSIONS_MAX
	                                   ? tool_session_open(&bridge->sessions, &bridge->launcher,
	                                                       &connection->stream.fd, stop_if_idle)
	                                   : NULL;

	if (session)
		buffer_format(stream_output(&session->client),
		              "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n" TOOL_SESSION_FIELD
		              ": %s\r\n" TOOL_TIMEOUT_FIELD ": %" PRIu64 "\r\nConnection: close\r\n\r\n",
		              session->id, bridge->timeout);
	else
		respond(connection, "503 Service Unavailable", "too many copies of the tool are running");
	return session != NULL;
}

static struct tool_session *find_session(struct bridge *bridge, const struct message *head)
{
	const struct field *id = fields_find(&head->fields, SLICE(TOOL_SESSION_FIELD));

	LIST_EACH (session, struct tool_session, link, &bridge->sessions)
		if (id && !session->is_ending && slice_equal(id->value, slice_of(session->id)))
			return session;
	return NULL;
}

/* The inspector has judged what a compressed body decodes to, and the tool would not decode it. */
static void pass_message(struct connection *connection, const struct message *head,
                         struct slice body)
{
	struct tool_session *session = find_session(connection->bridge, head);
	struct failure failure;

	if (fields_find(&head->fields, SLICE("Content-Encoding")) ||
	    !strict_json_read(body, &body, &failure))
		respond(connection, "400 Bad Request", "a message to a tool is plain JSON");
	else if (!session)
		respond(connection, "404 Not Found", "the tool has ended");
	else if (!tool_session_send(session, body))
		respond(connection, "503 Service Unavailable", "the tool does not read its input");
	else
		respond(connection, "202 Accepted", NULL);
}

/* Returns whether the connection is still needed. */
static bool read_request(struct connection *connection)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct slice input = buffer_slice(&connection->stream.in);
	struct http1_scan *scan = &connection->scan;
	struct message head = {0};
	struct failure failure;

	if (!scan->done && !http1_scan(scan, HTTP1_REQUEST, input, &failure))
		return false;
	if (!scan->done)
		return true;
	if (!http1_parse_request(
			(struct http1_text){slice_head(input, scan->length), scan->lines, &arena}, &head,
			&(struct http1_terms){0}, &failure))
		return false;

	struct slice body = slice_head(slice_skip(input, scan->length), (size_t)head.length);
	if (!slice_equal(head.path, SLICE("/")) || !slice_is_listed(head.method, "GET POST"))
		respond(connection, "404 Not Found", "use `keymoat tool NAME`");
	else if (slice_equal(head.method, SLICE("GET")))
		return !open_session(connection);
	else if (head.body != BODY_SIZED || head.length > TOOL_MESSAGE_MAX)
		respond(connection, "413 Content Too Large", "a message needs a length of at most 6 MiB");
	else if (body.length == head.length)
		pass_message(connection, &head, body);
	return true;
}

static void advance(struct task *task)
{
	struct connection *connection = CONTAINER_OF(task, struct connection, task);
	struct stream *stream = &connection->stream;
	bool is_needed = true;

	while (is_needed && stream_fill(stream)) {
		if (connection->is_answered)
			buffer_release(&stream->in);
		else
			is_needed = read_request(connection);
	}
	if (!is_needed || stream->input != STREAM_OPEN)
		connection_free(connection);
}

static bool on_connection(struct channel *channel, struct reader *body, int *fds)
{
	struct connection *connection = NEW(struct connection);

	(void)body;
	connection->bridge = CONTAINER_OF(channel, struct bridge, workers);
	connection->task.run = advance;
	stream_open(&connection->stream, fd_steal(&fds[0]), &connection->task);
	list_append(&connection->bridge->connections, &connection->link);
	task_schedule(&connection->task);
	return true;
}

/* The sessions end by themselves, because their connections have closed too. */
static void on_workers_gone(struct channel *channel, bool broken)
{
	(void)broken;
	stop_if_idle(&CONTAINER_OF(channel, struct bridge, workers)->sessions);
}

static bool on_begin(struct channel *channel, struct reader *body, int *fds)
{
	static const struct channel_route routes[] = {{TO_BRIDGE_CONNECTION, 0, 1, on_connection}};
	static const struct channel_owner owner = {routes, COUNT_OF(routes), on_workers_gone};
	struct bridge *bridge = CONTAINER_OF(channel, struct bridge, launcher);

	bridge->timeout = reader_number(body, 8);
	channel_open(&bridge->workers, fd_steal(&fds[0]), &owner);
	return true;
}

static void on_launcher_gone(struct channel *channel, bool broken)
{
	(void)channel;
	(void)broken;
	_Exit(EXIT_FAILURE);
}

int tool_bridge_main(void)
{
	static const struct channel_route routes[] = {{TO_BRIDGE_BEGIN, 8, 1, on_begin}};
	static const struct channel_owner owner = {routes, COUNT_OF(routes), on_launcher_gone};
	struct bridge bridge = {0};
	struct error error;

	child_settle("keymoat-bridge");
	loop_open();
	channel_open(&bridge.launcher, CHILD_CHANNEL_FD, &owner);

	bool is_confined = confine(CONFINE_TOOL_BRIDGE, &error);
	if (is_confined)
		loop_run();
	else
		notice("cannot serve a tool: %s", error.text);
	LIST_EACH (connection, struct connection, link, &bridge.connections)
		connection_free(connection);
	channel_close(&bridge.launcher);
	loop_close();
	return is_confined ? EXIT_SUCCESS : EXIT_FAILURE;
}
