#include "daemon/tools/tool_session.h"

#include "base/codec/encoding.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "daemon/tools/lines.h"
#include "daemon/tools/protocol.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

/* How long a tool has to exit by itself, once its input is closed. */
#define GRACE (2 * SECOND)
/* An empty comment at this interval keeps the worker from timing a quiet session out. */
#define KEEPALIVE (10 * SECOND)

enum {
	LINES_UNPROMPTED_MAX = 100000,
	LINES_IN_A_TURN = 256,
};

static struct tool_session *session_of(struct channel *channel)
{
	return CONTAINER_OF(channel, struct tool_session, run);
}

static void dispose(struct task *task)
{
	struct tool_session *session = CONTAINER_OF(task, struct tool_session, disposal);

	stream_close(&session->client, false);
	stream_close(&session->input, false);
	stream_close(&session->output.stream, false);
	stream_close(&session->errors.stream, false);
	channel_close(&session->run);
	task_cancel(&session->task);
	timer_release(&session->timer);
	scanner_drop(session->scanner);
	buffer_release(&session->placeholders);
	arena_release(&session->arena);
	list_remove(&session->link);
	session->closed(session->sessions);
	free(session);
}

static void begin_ending(struct tool_session *session)
{
	session->is_ending = true;
	stream_finish(&session->input, false);
	stream_finish(&session->client, false);
	timer_set(&session->timer, GRACE);
}

static void end_with(struct tool_session *session, const char *cause)
{
	buffer_format(stream_output(&session->client), TOOL_LINE_END "%s\n", cause);
	begin_ending(session);
}

/* Returns whether there may be more to do at once. */
static bool pass_line(struct tool_session *session, struct tool_output *from)
{
	struct stream *stream = &from->stream;
	bool is_output = from == &session->output;
	struct slice line = {0};

	if (session->is_ending || !stream_has_room(&session->client))
		return false;

	bool has_line = lines_take(&stream->in, &from->searched, stream->input != STREAM_OPEN, &line);
	if (line.length > TOOL_MESSAGE_MAX || from->searched > TOOL_MESSAGE_MAX)
		end_with(session, "it wrote a line of over 6 MiB");
	else if (!has_line)
		return stream_fill(stream);
	else if (is_output && ++session->lines_unprompted > LINES_UNPROMPTED_MAX)
		end_with(session, "it wrote 100,000 lines since the last message to it");
	else
		lines_add_from_tool(stream_output(&session->client), session->scanner, line, is_output);
	return true;
}

static bool is_drained(const struct tool_output *output)
{
	return output->stream.input != STREAM_OPEN && buffer_length(&output->stream.in) == 0;
}

static void report_exit(struct tool_session *session)
{
	char cause[64];

	snprintf(cause, sizeof cause, "it exited with status %d", session->status);
	end_with(session, session->is_ready && session->status >= 0
	                      ? cause
	                      : "keymoat could not run it, and has told the user why");
}

static void pass_output(struct tool_session *session)
{
	for (size_t i = 0; i < LINES_IN_A_TURN; i++) {
		bool has_more = pass_line(session, &session->errors);
		if (!pass_line(session, &session->output) && !has_more)
			return;
	}
	task_schedule(&session->task);
}

static void discard_input(struct stream *stream)
{
	while (stream_fill(stream))
		buffer_release(&stream->in);
}

static void advance(struct task *task)
{
	struct tool_session *session = CONTAINER_OF(task, struct tool_session, task);
	bool has_exited = session->run.fd < 0;

	discard_input(&session->client);
	if (!session->is_ending && session->client.input != STREAM_OPEN)
		begin_ending(session);
	if (session->is_ready)
		pass_output(session);
	if (!session->is_ending && has_exited &&
	    (!session->is_ready || (is_drained(&session->output) && is_drained(&session->errors))))
		report_exit(session);
	if (session->is_ending && has_exited &&
	    (session->client.finished || session->client.input != STREAM_OPEN))
		task_schedule(&session->disposal);
}

static void on_timer(struct timer *timer)
{
	struct tool_session *session = CONTAINER_OF(timer, struct tool_session, timer);

	if (session->is_ending) {
		channel_close(&session->run);
		task_schedule(&session->task);
		return;
	}
	if (stream_has_room(&session->client))
		buffer_add_text(stream_output(&session->client), TOOL_LINE_LOG "\n");
	timer_set(timer, KEEPALIVE);
}

static bool on_placeholder(struct channel *channel, struct reader *body, int *fds)
{
	struct tool_session *session = session_of(channel);
	struct slice placeholder = arena_copy(&session->arena, body->rest);

	(void)fds;
	buffer_add(&session->placeholders, slice_make(&placeholder, sizeof placeholder));
	return true;
}

static bool on_ready(struct channel *channel, struct reader *body, int *fds)
{
	struct tool_session *session = session_of(channel);
	size_t count = buffer_length(&session->placeholders) / sizeof(struct slice);

	(void)body;
	(void)fds;
	if (count)
		session->scanner = scanner_new((const void *)session->placeholders.data, count);
	session->is_ready = true;
	task_schedule(&session->task);
	return true;
}

static bool on_status(struct channel *channel, struct reader *body, int *fds)
{
	(void)fds;
	session_of(channel)->status = (int)reader_number(body, 1);
	return true;
}

static void on_run_ended(struct channel *channel, bool broken)
{
	(void)broken;
	task_schedule(&session_of(channel)->task);
}

/* Only our end does not block. */
static bool make_pair(int type, int *ours, int *theirs)
{
	int pair[2];

	if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, pair) < 0)
		return false;
	*ours = pair[0];
	*theirs = pair[1];
	return fcntl(*ours, F_SETFL, O_NONBLOCK) == 0;
}

struct tool_session *tool_session_open(struct list *sessions, struct channel *launcher, int *client,
                                       void (*closed)(struct list *sessions))
{
	static const struct channel_route routes[] = {
		{TO_SESSION_PLACEHOLDER, CHANNEL_BODY_MAX, 0, on_placeholder},
		{TO_SESSION_READY, 0, 0, on_ready},
		{TO_SESSION_STATUS, 1, 0, on_status},
	};
	static const struct channel_owner owner = {routes, COUNT_OF(routes), on_run_ended};
	SCOPED(packet_close_fds) struct packet ours = {0, {0}, {-1, -1, -1, -1}, 4};
	SCOPED(packet_close_fds) struct packet start = {FROM_BRIDGE_START, {0}, {-1, -1, -1, -1}, 4};
	uint8_t random[16];

	for (size_t i = 0; i < start.fd_count; i++)
		if (!make_pair(i < 3 ? SOCK_STREAM : SOCK_SEQPACKET, &ours.fds[i], &start.fds[i]))
			return NULL;
	channel_send(launcher, &start);

	struct tool_session *session = NEW(struct tool_session);
	*session = (struct tool_session){
		.placeholders = buffer_growing(SIZE_MAX / 2),
		.status = -1,
		.task.run = advance,
		.disposal = {.run = dispose, .phase = PHASE_FREE},
		.closed = closed,
		.sessions = sessions,
	};

	struct buffer id = buffer_fixed(session->id, sizeof session->id - 1);
	random_fill(random, sizeof random);
	hex_encode(&id, slice_make(random, sizeof random));
	stream_open(&session->client, fd_steal(client), &session->task);
	stream_open(&session->input, fd_steal(&ours.fds[0]), &session->task);
	stream_open(&session->output.stream, fd_steal(&ours.fds[1]), &session->task);
	stream_open(&session->errors.stream, fd_steal(&ours.fds[2]), &session->task);
	channel_open(&session->run, fd_steal(&ours.fds[3]), &owner);
	timer_init(&session->timer, on_timer);
	timer_set(&session->timer, KEEPALIVE);
	task_schedule(&session->task);
	list_append(sessions, &session->link);
	return session;
}

bool tool_session_send(struct tool_session *session, struct slice message)
{
	if (buffer_length(&session->input.out) + message.length > TOOL_MESSAGE_MAX)
		return false;
	lines_add(stream_output(&session->input), message);
	session->lines_unprompted = 0;
	return true;
}
