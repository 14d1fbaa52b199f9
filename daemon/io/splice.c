#include "daemon/io/splice.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	/*
	 * Bytes that the receiver does not take are buffered, so this bounds a stalled tunnel's memory.
	 */
	PIPED_MAX = 128 * 1024
};

static int pipe_ends[2] = {-1, -1};

void splice_prepare(void)
{
	if (pipe2(pipe_ends, O_CLOEXEC | O_NONBLOCK) == 0)
		fcntl(pipe_ends[1], F_SETPIPE_SZ, 2 * PIPED_MAX);
}

/*
 * The kernel reports a socket's error only once, so it must be noted here. The errors that are
 * listed only mean that the bytes must be copied instead.
 */
static bool is_socket_error(ssize_t result)
{
	return result < 0 && errno != EAGAIN && errno != EINTR && errno != EINVAL && errno != ENOSYS;
}

/* stream_fill() handles the end of the input, and also urgent data, which splice() cannot pass. */
size_t splice_read(struct stream *from, const struct stream *to)
{
	if (pipe_ends[1] < 0 || !from->readable || from->input != STREAM_OPEN || from->tls || to->tls ||
	    buffer_length(&from->in) || buffer_length(&to->out) || to->write_failed)
		return 0;

	ssize_t count = splice(from->fd, NULL, pipe_ends[1], NULL, PIPED_MAX, SPLICE_F_NONBLOCK);
	if (is_socket_error(count))
		from->input = STREAM_FAILED;
	if (count > 0 || from->input != STREAM_OPEN)
		stream_note_read(from, count == PIPED_MAX);
	return count > 0 ? (size_t)count : 0;
}

void splice_write(struct stream *to, size_t count, size_t piped)
{
	ssize_t result = splice(pipe_ends[0], NULL, to->fd, NULL, count, SPLICE_F_NONBLOCK);
	size_t sent = result > 0 ? (size_t)result : 0;

	to->write_failed |= is_socket_error(result);
	if (sent == piped)
		return;

	struct buffer *out = stream_output(to);
	char *room = memory_require(buffer_reserve(out, piped - sent));
	if (read(pipe_ends[0], room, piped - sent) != (ssize_t)(piped - sent))
		abort();
	buffer_commit(out, count - sent);
}
