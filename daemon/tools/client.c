#include "daemon/tools/client.h"

#include "base/json/writer.h"
#include "base/memory.h"
#include "base/os/file.h"
#include "daemon/inspect/json/strict_json.h"
#include "daemon/tools/exchange.h"
#include "daemon/tools/lines.h"
#include "daemon/tools/protocol.h"

#include <errno.h>
#include <event2/event.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	READ_SIZE = 64 * 1024,
	INTERNAL_ERROR = -32603, /* JSON-RPC's code */
};

struct client {
	struct exchange_request request; /* without a message */
	int64_t timeout;
	struct exchange events;
	size_t events_searched;
	char *end; /* why the session has ended, or NULL */

	struct buffer in;
	size_t in_searched;
	bool has_input_ended;
	struct watch input;

	struct list messages;
	const struct message_out *blocking; /* no more is sent until the bridge has this one */
	struct task task;
	bool has_failed;
};

/* A message of the agent's that is on its way, or a request that the tool has yet to answer. */
struct message_out {
	struct client *client;
	struct link link;
	struct arena arena;
	struct slice id; /* as JSON; empty unless it is a request */
	struct exchange exchange;
	struct task task;
	struct timer deadline;
};

static void write_line(int fd, struct slice text)
{
	SCOPED(buffer_release) struct buffer line = buffer_growing(SIZE_MAX / 2);

	lines_add(&line, text);
	if (!file_write_all(fd, buffer_slice(&line)) && fd == STDOUT_FILENO)
		loop_stop();
}

static void write_error(struct slice id, struct slice message)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(SIZE_MAX / 2);

	if (id.length == 0)
		return;
	buffer_format(&out, "{\"jsonrpc\":\"2.0\",\"id\":%.*s,\"error\":{\"code\":%d,\"message\":\"",
	              SLICE_ARGS(id), INTERNAL_ERROR);
	jsonw_escape(&out, message);
	buffer_add_text(&out, "\"}}");
	write_line(STDOUT_FILENO, buffer_slice(&out));
}

/* Returns the empty slice unless `text` is a JSON object. */
static struct slice read_object(struct slice text)
{
	struct failure failure;
	struct slice value;

	return strict_json_read(text, &value, &failure) && strict_json_kind(value) == STRICT_OBJECT
	           ? value
	           : (struct slice){0};
}

static void message_free(struct message_out *message)
{
	struct client *client = message->client;

	if (client->blocking == message)
		client->blocking = NULL;
	task_schedule(&client->task);
	exchange_close(&message->exchange);
	task_cancel(&message->task);
	timer_release(&message->deadline);
	list_remove(&message->link);
	arena_release(&message->arena);
	free(message);
}

/* Returns whether there was such a request. One that is held for approval is withdrawn. */
static bool forget_request(struct client *client, struct slice id)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct slice text = strict_json_text(id, &arena);

	LIST_EACH (message, struct message_out, link, &client->messages) {
		if ((id.length && slice_equal(message->id, id)) ||
		    (text.length && slice_equal(strict_json_text(message->id, &arena), text))) {
			message_free(message);
			return true;
		}
	}
	return false;
}

static struct slice explain_refusal(struct exchange *exchange)
{
	struct slice body = read_object(buffer_slice(&exchange->body));
	struct slice message = strict_json_text(strict_json_get(body, "message"), &exchange->arena);

	return message.length ? message : SLICE("keymoat: the connection to the tool was lost");
}

static void await_delivery(struct task *task)
{
	struct message_out *message = CONTAINER_OF(task, struct message_out, task);
	struct exchange *exchange = &message->exchange;
	struct client *client = message->client;

	while (exchange_read(exchange))
		continue;
	if (!exchange->has_ended)
		return;
	if (exchange->head.status == 202 && message->id.length) {
		exchange_close(exchange);
		timer_set(&message->deadline, client->timeout);
		client->blocking = client->blocking == message ? NULL : client->blocking;
		task_schedule(&client->task);
		return;
	}
	/* The inspector has worded its refusal in JSON-RPC. */
	if (exchange->head.status == 200)
		write_line(STDOUT_FILENO, buffer_slice(&exchange->body));
	else if (exchange->head.status != 202)
		write_error(message->id, explain_refusal(exchange));
	message_free(message);
}

static void on_deadline(struct timer *timer);

static struct message_out *post(struct client *client, struct slice text, struct slice id)
{
	struct message_out *message = NEW(struct message_out);
	struct exchange_request request = client->request;

	request.message = text;
	message->client = client;
	message->id = arena_copy(&message->arena, id);
	message->task.run = await_delivery;
	timer_init(&message->deadline, on_deadline);
	exchange_open(&message->exchange, &request, &message->task);
	list_append(&client->messages, &message->link);
	return message;
}

static void on_deadline(struct timer *timer)
{
	struct message_out *message = CONTAINER_OF(timer, struct message_out, deadline);
	struct client *client = message->client;

	write_error(message->id, slice_of(arena_format(&message->arena,
	                                               "keymoat: the tool %s gave no answer in time",
	                                               client->request.tool)));
	post(client,
	     slice_of(arena_format(&message->arena,
	                           "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/cancelled\","
	                           "\"params\":{\"requestId\":%s}}",
	                           message->id.data)),
	     (struct slice){0});
	message_free(message);
}

/* Messages reach the tool in order, except that a call may be held while later ones go on. */
static void take_from_agent(struct client *client, struct slice line)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct slice object = read_object(line);
	struct slice method = strict_json_text(strict_json_get(object, "method"), &arena);
	struct slice id = method.length ? strict_json_get(object, "id") : (struct slice){0};

	if (slice_equal(method, SLICE("notifications/cancelled")))
		forget_request(client, strict_json_get(strict_json_get(object, "params"), "requestId"));
	if (object.length == 0)
		write_error(SLICE("null"), SLICE("keymoat: a line must hold one JSON-RPC message"));
	else if (object.length > TOOL_MESSAGE_MAX)
		write_error(id, SLICE("keymoat: a message to a tool has at most 6 MiB"));
	else if (slice_equal(method, SLICE("tools/call")))
		post(client, object, id);
	else
		client->blocking = post(client, object, id);
}

/* An answer that comes after its request has failed is dropped. */
static void take_from_tool(struct client *client, struct slice line)
{
	if (slice_take_prefix(&line, SLICE(TOOL_LINE_MESSAGE))) {
		struct slice object = read_object(line), id = strict_json_get(object, "id");
		if (!id.length || strict_json_get(object, "method").length || forget_request(client, id))
			write_line(STDOUT_FILENO, line);
	} else if (slice_take_prefix(&line, SLICE(TOOL_LINE_LOG)) && line.length) {
		write_line(STDERR_FILENO, line);
	} else if (slice_take_prefix(&line, SLICE(TOOL_LINE_END)) && !client->end) {
		client->end = memory_format("keymoat: the tool %s has ended: %.*s", client->request.tool,
		                            SLICE_ARGS(line));
	}
}

static void begin_session(struct client *client, const struct fields *fields)
{
	const struct field *session = fields_find(fields, SLICE(TOOL_SESSION_FIELD));
	const struct field *timeout = fields_find(fields, SLICE(TOOL_TIMEOUT_FIELD));

	if (!session || !timeout)
		return;
	client->request.session = session->value;
	client->timeout = strtoll(arena_copy(&client->events.arena, timeout->value).data, NULL, 10);
}

static void read_events(struct client *client)
{
	struct exchange *events = &client->events;
	struct slice line;

	while (exchange_read(events))
		while (events->head.status == 200 &&
		       lines_take(&events->body, &client->events_searched, false, &line))
			take_from_tool(client, line);
	if (events->head.status == 200 && !client->request.session.length)
		begin_session(client, &events->head.fields);
	if (events->has_ended && !client->end)
		client->end = slice_duplicate(explain_refusal(events));
}

/* Standard input may be shared, so it stays blocking. */
static bool fill_input(struct client *client)
{
	if (client->has_input_ended || poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) <= 0)
		return false;

	char *room = buffer_reserve(&client->in, READ_SIZE);
	ssize_t count = room ? TEMP_FAILURE_RETRY(read(STDIN_FILENO, room, READ_SIZE)) : 0;
	if (count > 0)
		buffer_commit(&client->in, (size_t)count);
	client->has_input_ended = count <= 0;
	return true;
}

static void read_input(struct client *client)
{
	struct slice line;

	watch_stop(&client->input);
	while (!client->blocking) {
		if (lines_take(&client->in, &client->in_searched, client->has_input_ended, &line)) {
			if (slice_trim(line).length)
				take_from_agent(client, line);
		} else if (!fill_input(client)) {
			break;
		}
	}
	if (!client->blocking && !client->has_input_ended)
		watch_start(&client->input, STDIN_FILENO, EV_READ, &client->task);
}

static void fail_all(struct client *client)
{
	LIST_EACH (message, struct message_out, link, &client->messages) {
		write_error(message->id, slice_of(client->end));
		message_free(message);
	}
	write_line(STDERR_FILENO, slice_of(client->end));
	client->has_failed = true;
}

static void advance(struct task *task)
{
	struct client *client = CONTAINER_OF(task, struct client, task);

	if (client->has_failed)
		return;
	read_events(client);
	if (client->request.session.length)
		read_input(client);
	if (client->end)
		fail_all(client);
	if (client->end || (client->has_input_ended && !client->messages.count))
		loop_stop();
}

bool tool_client_run(const char *tool, uint16_t proxy_port)
{
	struct client client = {
		.request = {proxy_port, tool},
		.in = buffer_growing(STRICT_JSON_MAX),
		.task.run = advance,
	};

	loop_open();
	exchange_open(&client.events, &client.request, &client.task);
	loop_run();
	LIST_EACH (message, struct message_out, link, &client.messages)
		message_free(message);
	exchange_close(&client.events);
	watch_stop(&client.input);
	task_cancel(&client.task);
	buffer_release(&client.in);
	free(client.end);
	loop_close();
	return !client.has_failed;
}
