#include "daemon/httpd/httpd.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "daemon/io/acceptor.h"
#include "daemon/wire/http1/http1_write.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	READ_SIZE = 16 * 1024
};

struct httpd_listener {
	struct httpd *httpd;
	struct link link;
	struct acceptor acceptor;
};

static void release_input(struct httpd_request *request)
{
	watch_stop(&request->reading);
	buffer_release(&request->in);
	while (request->fd_count)
		fd_close(&request->fds[--request->fd_count]);
}

static void request_free(struct httpd_request *request)
{
	request->httpd->options->release(request);
	list_remove(&request->link);
	release_input(request);
	stream_close(&request->stream, false);
	fd_close(&request->fd);
	task_cancel(&request->task);
	timer_release(&request->deadline);
	free(request);
}

void httpd_respond(struct httpd_request *request, unsigned status, struct fields fields,
                   struct slice body)
{
	struct message response = {
		.status = status,
		.phrase = status < 400 ? SLICE("OK") : SLICE("Error"),
		.fields = fields,
		.has_length = true,
		.length = body.length,
	};

	http1_write_response(stream_output(&request->stream), &response, false, "close");
	if (!request->omits_body)
		buffer_add(stream_output(&request->stream), body);
	stream_finish(&request->stream, false);
}

/* Hands the request to the owner, unless a part of it has yet to arrive. */
static void parse_request(struct httpd_request *request)
{
	const struct httpd_options *options = request->httpd->options;
	SCOPED(arena_release) struct arena arena = {0};
	struct slice input = buffer_slice(&request->in);
	struct http1_scan *scan = &request->scan;
	struct message head = {0};
	struct failure failure;
	bool is_valid = scan->done || http1_scan(scan, HTTP1_REQUEST, input, &failure);

	if (is_valid && !scan->done)
		return;
	struct http1_text text = {slice_head(input, scan->length), scan->lines, &arena};
	is_valid = is_valid && http1_parse_request(text, &head, &(struct http1_terms){0}, &failure);
	request->is_body_unread = head.body == BODY_STREAMED || head.length > options->body_max;
	if (is_valid && !request->is_body_unread) {
		request->body = slice_head(slice_skip(input, scan->length), (size_t)head.length);
		if (request->body.length < head.length)
			return;
	}
	watch_stop(&request->reading);
	stream_open(&request->stream, fd_steal(&request->fd), &request->task);
	if (is_valid)
		options->serve(request, &head);
	else
		options->refuse_malformed(request, failure.cause);
	release_input(request);
}

/*
 * Returns false if the connection has ended. A stream would drop the descriptors that come with
 * a request, so only the response goes through one.
 */
static bool read_request(struct httpd_request *request)
{
	struct iovec room = {buffer_reserve(&request->in, READ_SIZE), READ_SIZE};

	if (!room.iov_base)
		return false;
	ssize_t count =
		request->httpd->options->takes_descriptors
			? rights_receive(request->fd, &room, 1, request->fds, &request->fd_count, RIGHTS_MAX)
			: TEMP_FAILURE_RETRY(read(request->fd, room.iov_base, room.iov_len));
	if (count <= 0)
		return count < 0 && errno == EAGAIN;
	buffer_commit(&request->in, (size_t)count);
	parse_request(request);
	return true;
}

static void advance(struct task *task)
{
	struct httpd_request *request = CONTAINER_OF(task, struct httpd_request, task);

	if (request->fd < 0 ? request->stream.finished : !read_request(request))
		request_free(request);
}

static void on_deadline(struct timer *timer)
{
	request_free(CONTAINER_OF(timer, struct httpd_request, deadline));
}

static void append_evicting(struct list *list, size_t most, struct httpd_request *request)
{
	if (list->count == most)
		request_free(LIST_ITEM(list->first, struct httpd_request, link));
	list_append(list, &request->link);
}

void httpd_protect(struct httpd_request *request)
{
	struct httpd *httpd = request->httpd;

	append_evicting(&httpd->protected_requests, httpd->options->protected_max, request);
}

static void on_accepted(struct acceptor *acceptor, int fd, const struct address *peer)
{
	struct httpd *httpd = CONTAINER_OF(acceptor, struct httpd_listener, acceptor)->httpd;
	const struct httpd_options *options = httpd->options;

	(void)peer;
	if ((options->accepts && !options->accepts(fd)) ||
	    (httpd->requests.count == options->connections_max && !options->evicts_oldest)) {
		close(fd);
		return;
	}
	struct httpd_request *request = memory_new(1, options->request_size);
	*request = (struct httpd_request){
		.httpd = httpd,
		.fd = fd,
		.in = buffer_growing(REQUEST_HEAD_MAX + options->body_max + READ_SIZE),
		.task.run = advance,
	};
	append_evicting(&httpd->requests, options->connections_max, request);
	watch_start(&request->reading, fd, EV_READ, &request->task);
	timer_init(&request->deadline, on_deadline);
	timer_set(&request->deadline, options->timeout);
}

void httpd_listen(struct httpd *httpd, int fd)
{
	struct httpd_listener *listener = NEW(struct httpd_listener);

	listener->httpd = httpd;
	list_append(&httpd->listeners, &listener->link);
	acceptor_open(&listener->acceptor, fd, on_accepted);
}

void httpd_stop_listening(struct httpd *httpd)
{
	LIST_EACH (listener, struct httpd_listener, link, &httpd->listeners) {
		list_remove(&listener->link);
		acceptor_close(&listener->acceptor);
		free(listener);
	}
}

void httpd_close(struct httpd *httpd)
{
	LIST_EACH (request, struct httpd_request, link, &httpd->requests)
		request_free(request);
	LIST_EACH (request, struct httpd_request, link, &httpd->protected_requests)
		request_free(request);
	httpd_stop_listening(httpd);
}
