#include "daemon/keeper/api/control.h"

#include "base/hash.h"
#include "base/json/writer.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "daemon/io/socket.h"
#include "daemon/keeper/api/api.h"
#include "daemon/keeper/keeper.h"
#include "daemon/wire/http1/http1_head.h"
#include "daemon/wire/http1/http1_write.h"

#include <errno.h>
#include <event2/event.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	REQUESTS_MAX = 256,
	BODY_MAX = 16 * 1024,
	READ_SIZE = 4096
};

static void release_input(struct control_request *request)
{
	watch_stop(&request->reading);
	buffer_release(&request->in);
	while (request->fd_count)
		fd_close(&request->fds[--request->fd_count]);
}

static void request_free(struct control_request *request)
{
	if (request->job)
		request->job->free(request->job);
	list_remove(&request->sync.link);
	list_remove(&request->link);
	release_input(request);
	if (request->fd < 0)
		stream_close(&request->stream, false);
	fd_close(&request->fd);
	task_cancel(&request->task);
	timer_release(&request->deadline);
	free(request->pending);
	free(request);
}

void control_answer(struct control_request *request, unsigned status, struct slice json)
{
	struct field type = {SLICE("Content-Type"), SLICE("application/json")};
	struct message response = {
		.status = status,
		.phrase = status < 400 ? SLICE("OK") : SLICE("Error"),
		.fields = {&type, 1},
		.has_length = true,
		.length = json.length,
	};

	http1_write_response(stream_output(&request->stream), &response, false, "close");
	buffer_add(stream_output(&request->stream), json);
	stream_finish(&request->stream, false);
}

static void on_synced(struct sync_waiter *waiter)
{
	struct control_request *request = CONTAINER_OF(waiter, struct control_request, sync);

	control_answer(request, 200, slice_of(request->pending));
}

void control_answer_synced(struct control_request *request, struct slice json)
{
	request->pending = slice_duplicate(json);
	request->sync.done = on_synced;
	workers_await(&request->keeper->workers, &request->sync);
}

void control_answer_error(struct control_request *request, unsigned status, const char *code,
                          const char *message)
{
	SCOPED(buffer_release) struct buffer json = buffer_growing(8 * sizeof(struct error));

	jsonw_open(&json, NULL, '{');
	jsonw_text(&json, "error", code);
	jsonw_text(&json, "message", message);
	jsonw_close(&json, '}');
	control_answer(request, status, buffer_slice(&json));
}

static void begin_answer(struct control_request *request)
{
	watch_stop(&request->reading);
	stream_open(&request->stream, fd_steal(&request->fd), &request->task);
}

static void refuse(struct control_request *request, unsigned status, const char *code,
                   const char *message)
{
	begin_answer(request);
	control_answer_error(request, status, code, message);
}

/* Does nothing until the request is whole. */
static void parse_request(struct control_request *request)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct slice input = buffer_slice(&request->in);
	struct http1_scan scan = {0};
	struct http1_terms terms = {0};
	struct message message = {0};
	struct failure failure;
	bool valid = http1_scan(&scan, HTTP1_REQUEST, input, &failure);

	if (valid && !scan.done)
		return;
	struct http1_text text = {slice_head(input, scan.length), scan.lines, &arena};
	if (!valid || !http1_parse_request(text, &message, &terms, &failure)) {
		refuse(request, 400, "malformed", failure.cause);
	} else if (message.body == BODY_STREAMED || message.length > BODY_MAX) {
		refuse(request, 413, "too_large", "a body needs a Content-Length of at most 16 KiB");
	} else if (input.length - scan.length >= message.length) {
		request->body = slice_head(slice_skip(input, scan.length), (size_t)message.length);
		request->query = message.query;
		begin_answer(request);
		api_route(request, message.method, message.path);
	}
}

/* A stream would drop the descriptors, so it is used only for the answer. False to give up. */
static bool read_request(struct control_request *request)
{
	struct iovec room = {buffer_reserve(&request->in, READ_SIZE), READ_SIZE};

	if (!room.iov_base)
		return false;
	ssize_t count =
		rights_receive(request->fd, &room, 1, request->fds, &request->fd_count, RIGHTS_MAX);
	if (count <= 0)
		return count < 0 && errno == EAGAIN;
	buffer_commit(&request->in, (size_t)count);
	parse_request(request);
	if (request->fd < 0)
		release_input(request);
	return true;
}

static void advance(struct task *task)
{
	struct control_request *request = CONTAINER_OF(task, struct control_request, task);

	if (request->fd < 0 ? request->stream.finished : !read_request(request))
		request_free(request);
}

static void on_deadline(struct timer *timer)
{
	request_free(CONTAINER_OF(timer, struct control_request, deadline));
}

/* The folder's mode keeps others out already; this holds if someone loosens it. */
static const char *user_of(const struct keeper *keeper, int fd)
{
	struct ucred peer;
	socklen_t length = sizeof peer;

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &length) < 0)
		return NULL;
	if (peer.uid == geteuid())
		return keeper->user;
	return peer.uid == 0 ? "root" : NULL;
}

static void on_accepted(struct acceptor *acceptor, int fd, const struct address *peer)
{
	struct keeper *keeper = CONTAINER_OF(acceptor, struct keeper, control.acceptor);
	const char *user = user_of(keeper, fd);

	(void)peer;
	if (!user || keeper->control.requests.count == REQUESTS_MAX) {
		close(fd);
		return;
	}
	struct control_request *request = NEW(struct control_request);
	*request = (struct control_request){
		.keeper = keeper,
		.user = user,
		.fd = fd,
		.in = buffer_growing(REQUEST_HEAD_MAX + BODY_MAX + READ_SIZE),
		.task.run = advance,
	};
	watch_start(&request->reading, fd, EV_READ, &request->task);
	timer_init(&request->deadline, on_deadline);
	timer_set(&request->deadline, MINUTE);
	list_append(&keeper->control.requests, &request->link);
}

bool control_open(struct control *control, const char *state_path, struct error *error)
{
	uint64_t name;

	random_fill(&name, sizeof name);
	SCOPED(memory_release)
	char *draft = memory_format("%s/%s/%016" PRIx64, state_path, STATE_CONTROL_FOLDER, name);
	SCOPED(memory_release) char *path = memory_format("%s%s", draft, CONTROL_SOCKET_ENDING);

	/* It gets its name once it listens, so a socket that refuses is always a dead daemon's. */
	SCOPED(fd_close) int fd = socket_listen_unix(draft, 0600, error);
	if (fd < 0)
		return error_prefix(error, "cannot make the control socket %s", path);
	if (rename(draft, path) < 0)
		return error_set_errno(error, "cannot make the control socket %s", path);
	control->path = STEAL(path);
	acceptor_open(&control->acceptor, fd_steal(&fd), on_accepted);
	return true;
}

bool control_publish(struct control *control, const char *state_path, struct error *error)
{
	control->link = memory_format("%s/" STATE_CONTROL_FOLDER CONTROL_SOCKET_ENDING, state_path);
	unlink(control->link);
	return symlink(control->path + strlen(state_path) + 1, control->link) == 0 ||
	       error_set_errno(error, "cannot make the link %s", control->link);
}

void control_close(struct control *control)
{
	if (!control->path)
		return;
	LIST_EACH (request, struct control_request, link, &control->requests)
		request_free(request);
	unlink(control->path);
	/* A successor may have taken the link over. */
	if (control->link && access(control->link, F_OK) < 0)
		unlink(control->link);
	free(STEAL(control->link));
	free(STEAL(control->path));
	acceptor_close(&control->acceptor);
}
