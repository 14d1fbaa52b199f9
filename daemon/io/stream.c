#include "daemon/io/stream.h"

#include "base/memory.h"
#include "base/os/file.h"

#include <errno.h>
#include <event2/event.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

/*
 * The socket stays registered for input between calls, which saves system calls. The watch stops
 * only if the owner leaves input unread for a whole turn, and resumes when the owner catches up.
 */
static void on_readable(evutil_socket_t fd, short events, void *argument)
{
	struct stream *stream = argument;

	(void)fd;
	(void)events;
	stream->paused = stream->ignored;
	if (stream->paused)
		event_del(stream->event);
	else
		task_schedule(stream->owner);
	stream->readable = stream->ignored = true;
}

void stream_note_read(struct stream *stream, bool may_have_more)
{
	stream->readable = may_have_more;
	stream->ignored = stream->input != STREAM_OPEN;
	if (stream->paused && !stream->readable && !stream->ignored) {
		stream->paused = false;
		event_add(stream->event, NULL);
	}
}

size_t stream_receive(struct stream *stream, char *room, size_t size)
{
	if (!stream->readable)
		return 0;
	ssize_t count = TEMP_FAILURE_RETRY(recv(stream->fd, room, size, 0));

	/* A failed write consumes the socket's error, so after one a reset looks like a normal end. */
	if (count == 0 && !stream->write_failed)
		stream->input = stream->tls ? STREAM_CUT : STREAM_ENDED;
	else if (count == 0 || (count < 0 && errno != EAGAIN))
		stream->input = STREAM_FAILED;
	/* A short read means that the socket is empty, so no further read is needed to learn that. */
	stream_note_read(stream, count == (ssize_t)size);
	return count > 0 ? (size_t)count : 0;
}

size_t stream_transmit(struct stream *stream, struct slice bytes)
{
	if (stream->write_failed)
		return bytes.length;
	ssize_t count = TEMP_FAILURE_RETRY(send(stream->fd, bytes.data, bytes.length, MSG_NOSIGNAL));
	if (count >= 0)
		return (size_t)count;
	stream->write_failed = errno != EAGAIN;
	if (stream->write_failed)
		return bytes.length;
	watch_start(&stream->blocked, stream->fd, EV_WRITE, &stream->sender);
	return 0;
}

static size_t unsent_length(const struct stream *stream)
{
	return buffer_length(&stream->sealed) + buffer_length(&stream->out);
}

/* False if the socket takes no more for now. */
static bool send_some(struct stream *stream)
{
	struct buffer *from = buffer_length(&stream->sealed) ? &stream->sealed : &stream->out;
	bool had_failed = stream->write_failed;
	bool uses_layer = from == &stream->out && !had_failed;
	size_t count = (uses_layer ? stream->layer->send : stream_transmit)(stream, buffer_slice(from));

	buffer_consume(from, count);
	if (buffer_length(&stream->sealed) == 0)
		buffer_release(&stream->sealed);
	return count > 0 || stream->write_failed != had_failed;
}

static void send_end(struct stream *stream)
{
	if (stream->layer->end && stream->notifies && !stream->write_failed &&
	    !stream->layer->end(stream))
		return;
	stream_set_abortive(stream, false);
	shutdown(stream->fd, SHUT_WR);
	stream->finished = true;
	task_schedule(stream->owner);
}

static void send_output(struct task *task)
{
	struct stream *stream = CONTAINER_OF(task, struct stream, sender);
	bool was_full = !stream_has_room(stream), had_failed = stream->write_failed;

	/* The owner's TLS handshake or read may have been waiting to write to the socket. */
	if (stream->blocked.event && stream->tls)
		task_schedule(stream->owner);
	watch_stop(&stream->blocked);
	stream->write_failed |= stream->out.overflowed;
	while (unsent_length(stream) && send_some(stream))
		continue;

	bool empty = unsent_length(stream) == 0;
	if ((was_full && stream_has_room(stream)) || (empty && stream->awaited) ||
	    had_failed != stream->write_failed)
		task_schedule(stream->owner);
	if (!empty)
		return;
	stream->awaited = false;
	/* Keep a buffer that was full for one more turn, since a long body will fill it again. */
	if (was_full && !stream->out.sensitive)
		task_schedule(&stream->sender);
	else
		buffer_release(&stream->out);
	if (stream->finishing && !stream->finished)
		send_end(stream);
}

void stream_open(struct stream *stream, int fd, struct task *owner)
{
	static const struct stream_layer plain = {stream_receive, stream_transmit, NULL};

	*stream = (struct stream){
		.fd = fd,
		.layer = &plain,
		.owner = owner,
		.sender = {.run = send_output, .phase = PHASE_SEND},
		.in = buffer_growing(STREAM_BUFFER_MAX),
		.out = buffer_growing(STREAM_BUFFER_MAX),
		.sealed = buffer_growing(STREAM_BUFFER_MAX),
	};
	stream->event =
		memory_require(event_new(loop_events(), fd, EV_READ | EV_PERSIST, on_readable, stream));
	if (event_add(stream->event, NULL) < 0) {
		stream->input = STREAM_FAILED;
		stream->write_failed = true;
		task_schedule(owner);
	}
}

void stream_set_abortive(struct stream *stream, bool abortive)
{
	const struct linger linger = {.l_onoff = abortive};

	if (stream->abortive != abortive)
		setsockopt(stream->fd, SOL_SOCKET, SO_LINGER, &linger, sizeof linger);
	stream->abortive = abortive;
}

void stream_close(struct stream *stream, bool reset)
{
	if (!stream->event)
		return;
	event_free(STEAL(stream->event));
	watch_stop(&stream->blocked);
	task_cancel(&stream->sender);
	SSL_free(STEAL(stream->tls));
	if (reset)
		stream_set_abortive(stream, true);
	fd_close(&stream->fd);
	buffer_release(&stream->in);
	buffer_release(&stream->out);
	buffer_release(&stream->ahead);
	buffer_release(&stream->sealed);
	stream->input = STREAM_FAILED;
	stream->write_failed = true;
}

static bool may_have_input(const struct stream *stream)
{
	return stream->readable ||
	       (stream->tls && (SSL_pending(stream->tls) || buffer_length(&stream->ahead)));
}

bool stream_fill(struct stream *stream)
{
	if (stream->input != STREAM_OPEN || !may_have_input(stream))
		return false;
	char *room = buffer_reserve(&stream->in, STREAM_RECORD_SIZE);
	if (!room) {
		stream->input = STREAM_FAILED;
		return true;
	}
	size_t count = stream->layer->receive(stream, room, STREAM_RECORD_SIZE);
	buffer_commit(&stream->in, count);
	return count > 0 || stream->input != STREAM_OPEN;
}

bool stream_is_quiet(struct stream *stream, bool probe)
{
	stream->readable |= probe;
	stream_fill(stream);
	stream_rest(stream);
	return stream->input == STREAM_OPEN && buffer_length(&stream->in) == 0;
}

void stream_rest(struct stream *stream)
{
	if (buffer_length(&stream->in) == 0)
		buffer_release(&stream->in);
}

struct buffer *stream_output(struct stream *stream)
{
	task_schedule(&stream->sender);
	return &stream->out;
}

bool stream_has_room(const struct stream *stream)
{
	return unsent_length(stream) < STREAM_ROOM;
}

bool stream_await_sent(struct stream *stream)
{
	stream->awaited = unsent_length(stream) > 0;
	return !stream->awaited;
}

void stream_finish(struct stream *stream, bool notify)
{
	stream->finishing = true;
	stream->notifies = notify;
	task_schedule(&stream->sender);
}
