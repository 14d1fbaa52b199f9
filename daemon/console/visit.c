#include "daemon/console/visit.h"

#include "base/json/writer.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "daemon/wire/http1/http1_write.h"

#include <stdlib.h>

enum {
	UNIDENTIFIED_MAX = 128,
	ADMITTED_MAX = 16,
};
#define VISIT_TIME (30 * SECOND)
#define JSON_TYPE "application/json"

/* Trusted Types with no policy: the page has no way to turn a string into markup or script. */
#define CONTENT_POLICY                                                                             \
	"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "                    \
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "            \
	"require-trusted-types-for 'script'; trusted-types 'none'"

static void visit_free(struct visit *visit)
{
	list_remove(&visit->link);
	api_call_close(&visit->api_call);
	stream_close(&visit->stream, false);
	task_cancel(&visit->task);
	timer_release(&visit->deadline);
	free(visit);
}

void visit_answer(struct visit *visit, unsigned status, const char *type, struct slice body)
{
	struct field fields[] = {
		{SLICE("Content-Type"), slice_of(type)},
		{SLICE("Content-Security-Policy"), SLICE(CONTENT_POLICY)},
		{SLICE("Cache-Control"), SLICE("no-store")},
		{SLICE("Cross-Origin-Opener-Policy"), SLICE("same-origin")},
		{SLICE("Cross-Origin-Resource-Policy"), SLICE("same-origin")},
		{SLICE("Referrer-Policy"), SLICE("same-origin")},
		{SLICE("X-Content-Type-Options"), SLICE("nosniff")},
		{SLICE("WWW-Authenticate"), SLICE("Bearer")},
	};
	struct message response = {
		.status = status,
		.phrase = status == 200 ? SLICE("OK") : SLICE("Error"),
		.fields = {fields, COUNT_OF(fields) - (status == 401 ? 0 : 1)},
		.has_length = true,
		.length = body.length,
	};

	http1_write_response(stream_output(&visit->stream), &response, false, "close");
	buffer_add(stream_output(&visit->stream), body);
	stream_finish(&visit->stream, false);
}

void visit_answer_json(struct visit *visit, const struct buffer *json)
{
	visit_answer(visit, 200, JSON_TYPE, buffer_slice(json));
}

void visit_refuse(struct visit *visit, unsigned status, const char *message)
{
	SCOPED(buffer_release) struct buffer json = buffer_growing(REQUEST_HEAD_MAX);

	jsonw_open(&json, NULL, '{');
	jsonw_text(&json, "message", message);
	jsonw_close(&json, '}');
	visit_answer(visit, status, JSON_TYPE, buffer_slice(&json));
}

void visit_api_call(struct visit *visit, const struct api_call_request *request)
{
	if (!api_call_ask(&visit->api_call, request, &visit->task))
		visit_refuse(visit, 503, "the daemon has stopped");
}

static void pass_answer_on(struct visit *visit)
{
	struct control_reply answer;

	if (!api_call_finish(&visit->api_call, &answer))
		return;
	if (answer.status)
		visit_answer(visit, answer.status, JSON_TYPE, answer.body);
	else
		visit_refuse(visit, 502, "the daemon gave no valid answer");
	api_call_close(&visit->api_call);
}

/* Does nothing until the head is whole. */
static void read_request(struct visit *visit)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct slice input = buffer_slice(&visit->stream.in);
	struct message request = {0};
	struct failure failure;
	bool is_valid = http1_scan(&visit->scan, HTTP1_REQUEST, input, &failure);
	struct http1_text text = {slice_head(input, visit->scan.length), visit->scan.lines, &arena};

	if (is_valid && !visit->scan.done)
		return;
	if (!is_valid || !http1_parse_request(text, &request, &(struct http1_terms){0}, &failure))
		visit_refuse(visit, 400, failure.cause);
	else if (request.body != BODY_NONE)
		visit_refuse(visit, 400, "the console takes no request with a body");
	else
		visit->all->asked(visit, &request);
	visit->was_read = true;
}

static void advance(struct task *task)
{
	struct visit *visit = CONTAINER_OF(task, struct visit, task);
	struct stream *stream = &visit->stream;

	while (!visit->was_read && stream->input == STREAM_OPEN && stream_fill(stream))
		read_request(visit);
	if (visit->api_call.is_open)
		pass_answer_on(visit);
	if (visit->was_read ? stream->finished : stream->input != STREAM_OPEN)
		visit_free(visit);
}

static void on_deadline(struct timer *timer)
{
	visit_free(CONTAINER_OF(timer, struct visit, deadline));
}

/* The oldest gives way, so that idle connections cannot keep the page out. */
static void join(struct list *list, size_t most, struct visit *visit)
{
	if (list->count == most)
		visit_free(LIST_ITEM(list->first, struct visit, link));
	list_append(list, &visit->link);
}

void visit_admit(struct visit *visit)
{
	join(&visit->all->admitted, ADMITTED_MAX, visit);
}

void visits_add(struct visits *visits, int fd)
{
	struct visit *visit = NEW(struct visit);

	*visit = (struct visit){.all = visits, .task.run = advance};
	join(&visits->unidentified, UNIDENTIFIED_MAX, visit);
	stream_open(&visit->stream, fd, &visit->task);
	timer_init(&visit->deadline, on_deadline);
	timer_set(&visit->deadline, VISIT_TIME);
	task_schedule(&visit->task);
}

void visits_close(struct visits *visits)
{
	LIST_EACH (visit, struct visit, link, &visits->unidentified)
		visit_free(visit);
	LIST_EACH (visit, struct visit, link, &visits->admitted)
		visit_free(visit);
}
