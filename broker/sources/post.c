#include "broker/sources/post.h"

#include "base/os/file.h"
#include "broker/sources/job.h"

#include <errno.h>
#include <unistd.h>

enum {
	LENGTH_SIZE = 4
};

bool post_write_frame(int fd, struct slice bytes)
{
	char storage[LENGTH_SIZE];
	struct buffer length = buffer_fixed(storage, sizeof storage);

	buffer_add_number(&length, bytes.length, LENGTH_SIZE);
	return !length.overflowed && file_write_all(fd, buffer_slice(&length)) &&
	       file_write_all(fd, bytes);
}

static bool read_exactly(int fd, struct buffer *out, size_t count)
{
	buffer_truncate(out, 0);
	while (count) {
		char *room = buffer_reserve(out, count);
		ssize_t got = room ? read(fd, room, count) : 0;

		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0)
			return false;
		buffer_commit(out, (size_t)got);
		count -= (size_t)got;
	}
	return true;
}

bool post_read_frame(int fd, struct buffer *frame)
{
	if (!read_exactly(fd, frame, LENGTH_SIZE))
		return false;

	struct reader length = reader_of(buffer_slice(frame));
	return read_exactly(fd, frame, reader_number(&length, LENGTH_SIZE));
}

bool post_write(int fd, const struct post *post)
{
	SCOPED(buffer_release) struct buffer frame = {.limit = JOB_MAX, .sensitive = true};

	buffer_add_counted(&frame, post->url, 4);
	buffer_add_counted(&frame, post->headers, 4);
	buffer_add_counted(&frame, post->body, 4);
	return !frame.overflowed && post_write_frame(fd, buffer_slice(&frame));
}

bool post_read(int fd, struct buffer *frame, struct post *post)
{
	if (!post_read_frame(fd, frame))
		return false;

	struct reader reader = reader_of(buffer_slice(frame));
	post->url = reader_counted(&reader, 4);
	post->headers = reader_counted(&reader, 4);
	post->body = reader_counted(&reader, 4);
	return reader_finished(&reader);
}

bool post_write_answer(int fd, const struct post_answer *answer)
{
	SCOPED(buffer_release) struct buffer frame = buffer_growing(REPORT_MAX);

	buffer_add_number(&frame, answer->status, 2);
	buffer_add_number(&frame, (uint64_t)answer->retry_after, 4);
	buffer_add_counted(&frame, answer->body, 4);
	return !frame.overflowed && post_write_frame(fd, buffer_slice(&frame));
}

bool post_read_answer(int fd, struct buffer *frame, struct post_answer *answer)
{
	if (!post_read_frame(fd, frame))
		return false;

	struct reader reader = reader_of(buffer_slice(frame));
	answer->status = (unsigned)reader_number(&reader, 2);
	answer->retry_after = (int64_t)reader_number(&reader, 4);
	answer->body = reader_counted(&reader, 4);
	return reader_finished(&reader);
}
