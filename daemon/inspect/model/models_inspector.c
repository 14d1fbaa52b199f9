/* The inspector of `models`. It reads a call's head, and then its body or its WebSocket messages.
 */
#include "base/memory.h"
#include "base/text/name.h"
#include "broker/body/parameters.h"
#include "daemon/inspect/model/model_names.h"
#include "daemon/wire/http/content.h"
#include "daemon/wire/websocket/websocket_messages.h"

#include <stdlib.h>

enum {
	MESSAGE_STEP = 8 * 1024
};

struct reading {
	struct model_names names;
	size_t permitted; /* how many of the acts are known to be allowed */
	bool is_multipart;
	struct multipart_reader multipart;
	struct parameter_judge judge;
};

/* The filter of a WebSocket's messages. */
struct session {
	struct filter filter;
	struct reading *reading;
	struct messages messages;
	struct json_pass *json; /* NULL until a message has its first byte */
	size_t taken;           /* of the message's text */
};

static bool are_permitted(struct reading *reading)
{
	const struct inspection *inspection = reading->names.inspection;

	for (; reading->permitted < inspection->intent.count; reading->permitted++)
		if (!inspection_permits(inspection, &inspection->intent.acts[reading->permitted]))
			return false;
	return true;
}

static bool is_model_part(const struct parameter_judge *judge, struct slice name)
{
	CONTAINER_OF(judge, struct reading, judge)->names.has_main |= slice_equal(name, SLICE("model"));
	return name_reads_as(name, SLICE("model"));
}

static enum reason take_part(const struct parameter_judge *judge, const struct slice *value)
{
	if (value)
		model_names_add(&CONTAINER_OF(judge, struct reading, judge)->names, "form:model", *value);
	return value ? REASON_NONE : REASON_MALFORMED;
}

static void read_parts(struct reading *reading, const struct slice *piece)
{
	if (multipart_reader_feed(&reading->multipart, piece, &reading->judge) != REASON_NONE)
		model_names_doubt(&reading->names, "servers could disagree on the body's parts");
}

static enum progress finish(struct inspection *inspection, struct failure *failure)
{
	struct reading *reading = inspection->state;

	(void)failure;
	if (reading->is_multipart)
		read_parts(reading, NULL);
	if (!reading->names.has_main || inspection->intent.count == 0)
		model_names_doubt(&reading->names, "the call names none");
	return PARSE_DONE;
}

static enum progress begin(struct inspection *inspection, struct failure *failure)
{
	const struct message *request = inspection->request;
	struct reading *reading = inspection->state = ARENA_NEW(inspection->arena, struct reading, 1);
	struct slice type;

	reading->names.inspection = inspection;
	model_names_read_path(&reading->names, request->path);
	model_names_read_query(&reading->names, request->query);
	if (request->websocket)
		return PARSE_DONE;
	if (request->body == BODY_NONE)
		return finish(inspection, failure);
	if (content_could_be_json(request)) {
		model_names_listen(&reading->names, inspection_json(inspection));
		return PARSE_INCOMPLETE;
	}
	reading->judge = (struct parameter_judge){is_model_part, take_part};
	reading->multipart.gives_values = true;
	reading->is_multipart =
		content_is_multipart(request, &type) && multipart_reader_begin(&reading->multipart, type);
	if (reading->is_multipart)
		return PARSE_INCOMPLETE;
	model_names_doubt(&reading->names, "the body is neither JSON in UTF-8 nor a multipart form");
	return PARSE_DONE;
}

/* A long form is passed on as it is read, so the reading stops at the first refused model. */
static enum progress read_piece(struct inspection *inspection, struct slice piece,
                                struct failure *failure)
{
	struct reading *reading = inspection->state;

	(void)failure;
	if (!reading->is_multipart)
		return PARSE_INCOMPLETE;
	read_parts(reading, &piece);
	return are_permitted(reading) ? PARSE_INCOMPLETE : PARSE_DONE;
}

static void release(struct inspection *inspection)
{
	multipart_reader_release(&((struct reading *)inspection->state)->multipart);
}

/* Reads what has come of the message since the last call. */
static enum reason read_message(struct session *session)
{
	struct slice text = slice_skip(buffer_slice(&session->messages.text), session->taken);
	struct failure failure;

	session->taken += text.length;
	if (text.length && !session->json) {
		session->json = json_pass_new();
		model_names_listen(&session->reading->names, session->json);
	}
	while (text.length)
		if (!json_pass_step(session->json, &text, &failure))
			return failure.reason;
	return REASON_NONE;
}

/* If the handshake named no model, the first message must. Later ones may rely on that model. */
static enum reason judge_message(struct messages *messages, struct buffer *out)
{
	struct session *session = CONTAINER_OF(messages, struct session, messages);
	enum reason reason = read_message(session);
	struct failure failure;

	if (reason != REASON_NONE)
		return reason;
	if (session->json && !json_pass_finish(session->json, &failure))
		return failure.reason;
	if (!are_permitted(session->reading) || session->reading->permitted == 0)
		return REASON_MODEL_NOT_ALLOWED;
	json_pass_free(STEAL(session->json));
	session->taken = 0;
	buffer_add(out, buffer_slice(&messages->raw));
	return REASON_NONE;
}

static enum reason feed(struct filter *filter, struct slice data, struct buffer *out)
{
	struct session *session = (struct session *)filter;
	enum reason reason =
		messages_feed(&session->messages, slice_head(data, MESSAGE_STEP), judge_message, out);

	if (reason == REASON_NONE)
		reason = read_message(session);
	filter->held = messages_held(&session->messages) + json_pass_size(session->json);
	if (reason == REASON_NONE && data.length > MESSAGE_STEP)
		return filter_pause(filter, slice_skip(data, MESSAGE_STEP));
	return reason;
}

static void free_session(struct filter *filter)
{
	json_pass_free(((struct session *)filter)->json);
	messages_release(&((struct session *)filter)->messages);
	free(filter);
}

static void prepare(struct inspection *inspection, struct message *request, struct arena *arena)
{
	if (inspection->request->websocket)
		request->fields = fields_without(&request->fields, "Sec-WebSocket-Extensions", arena);
}

static bool receive(struct inspection *inspection, const struct message *response,
                    struct answer_filters *filters, struct failure *failure)
{
	static const struct filter_kind kind = {feed, NULL, free_session};

	(void)failure;
	if (response->status == 101) {
		struct session *session = NEW(struct session);
		*session =
			(struct session){{.kind = &kind}, inspection->state, .messages = messages_new(true)};
		filters->to_origin = &session->filter;
	}
	return true;
}

const struct inspector models_inspector = {.begin = begin,
                                           .read = read_piece,
                                           .finish = finish,
                                           .release = release,
                                           .streams = true,
                                           .prepare = prepare,
                                           .receive = receive};
