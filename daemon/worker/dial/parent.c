#include "daemon/worker/dial/parent.h"

#include "broker/swap/basic.h"
#include "daemon/wire/http1/http1_write.h"

#include <errno.h>
#include <sys/socket.h>

enum {
	READ_SIZE = 4096
};

bool parent_credentials(const struct snapshot *snapshot, struct buffer *out,
                        struct failure *failure)
{
	const struct secret_spec *source = snapshot->policy->upstream.proxy_auth;

	if (!source)
		return true;
	struct slice value = secret_reveal(&snapshot->values[source->index]);
	if (value.length == 0)
		return failure_set(failure, REASON_SECRET_UNAVAILABLE, "it is upstream.proxy_auth");
	out->sensitive = true;
	/* The secret is either USER:PASSWORD or a whole value such as "Bearer TOKEN". */
	if (slice_has(value, ':'))
		basic_encode(out, value);
	else
		buffer_add(out, value);
	return true;
}

bool parent_ask(const struct snapshot *snapshot, int fd, const struct origin *origin,
                struct failure *failure)
{
	SCOPED(buffer_release) struct buffer credentials = buffer_growing(REQUEST_HEAD_MAX);
	SCOPED(buffer_release) struct buffer authority = buffer_growing(REQUEST_HEAD_MAX);
	SCOPED(buffer_release) struct buffer head = buffer_growing(REQUEST_HEAD_MAX);

	if (!parent_credentials(snapshot, &credentials, failure))
		return false;
	host_format_authority(&authority, &origin->host, origin->port);
	http1_write_connect(&head, buffer_slice(&authority), buffer_slice(&credentials));

	struct slice bytes = buffer_slice(&head);
	return send(fd, bytes.data, bytes.length, MSG_NOSIGNAL) == (ssize_t)bytes.length ||
	       failure_set(failure, REASON_CONNECT_FAILED, "the parent proxy took no request");
}

struct failure parent_refusal(unsigned status)
{
	if (status == 407)
		return failure_of(REASON_CONNECT_FAILED,
		                  "the parent proxy does not accept upstream.proxy_auth");
	if (status >= 400 && status < 500)
		return failure_of(REASON_CONNECT_FAILED, "the parent proxy refuses it");
	return failure_of(REASON_CONNECT_FAILED, "the parent proxy could not reach the origin");
}

/* After an interim answer, `answer` is ready for the next head. */
static bool check_head(struct parent_answer *answer, struct failure *failure)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct http1_text text = {slice_head(buffer_slice(&answer->head), answer->scan.length),
	                          answer->scan.lines, &arena};
	struct http1_terms terms = {0};
	struct message response = {0};

	if (!http1_parse_response(text, SLICE("CONNECT"), &response, &terms, failure))
		return failure_set(failure, REASON_CONNECT_FAILED,
		                   "the parent proxy's answer is malformed");
	if (response.status < 200 && response.status != 101) {
		buffer_release(&answer->head);
		answer->scan = (struct http1_scan){0};
		return true;
	}
	*failure = parent_refusal(response.status);
	return response.status / 100 == 2;
}

bool parent_read(int fd, struct parent_answer *answer, struct failure *failure)
{
	char bytes[READ_SIZE];
	size_t before = buffer_length(&answer->head);
	ssize_t count = recv(fd, bytes, sizeof bytes, MSG_PEEK);

	if (count < 0 && errno == EAGAIN)
		return true;
	if (count <= 0)
		return failure_set(failure, REASON_CONNECT_FAILED, "the parent proxy gave no answer");
	answer->head.limit = RESPONSE_HEAD_MAX + READ_SIZE;
	buffer_add(&answer->head, slice_make(bytes, (size_t)count));
	if (!http1_scan(&answer->scan, HTTP1_RESPONSE, buffer_slice(&answer->head), failure))
		return failure_set(failure, REASON_CONNECT_FAILED,
		                   "the parent proxy's answer is malformed");

	size_t used = answer->scan.done ? answer->scan.length - before : (size_t)count;
	if (recv(fd, bytes, used, 0) != (ssize_t)used)
		return failure_set(failure, REASON_CONNECT_FAILED, "the parent proxy gave no answer");
	return !answer->scan.done || check_head(answer, failure);
}
