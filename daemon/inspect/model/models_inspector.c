/* The inspector of `models`. It reads a call's head, and then its body or its WebSocket messages.
 */
#include "base/memory.h"
#include "base/text/name.h"
#include "broker/body/parameters.h"
#include "daemon/inspect/json/json_messages.h"
#include "daemon/inspect/model/model_names.h"
#include "daemon/wire/http/content.h"

#include <stdlib.h>

struct reading {
	struct model_names names;
	size_t permitted; /* how many of the acts are known to be allowed */
	bool is_multipart;
	struct multipart_reader multipart;
	struct parameter_judge judge;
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

static enum reason begin_message(struct inspection *inspection, struct json_pass *json)
{
	model_names_listen(&((struct reading *)inspection->state)->names, json);
	return REASON_NONE;
}

/* If the handshake named no model, the first message must. Later ones may rely on that model. */
static enum reason end_message(struct inspection *inspection)
{
	struct reading *reading = inspection->state;

	return are_permitted(reading) && reading->permitted ? REASON_NONE : REASON_MODEL_NOT_ALLOWED;
}

static bool receive(struct inspection *inspection, const struct message *response,
                    struct answer_filters *filters, struct failure *failure)
{
	static const struct json_messages_judge judge = {begin_message, end_message, NULL};

	(void)failure;
	if (response->status == 101)
		filters->to_origin = json_messages_new(inspection, &judge);
	return true;
}

const struct inspector models_inspector = {.begin = begin,
                                           .read = read_piece,
                                           .finish = finish,
                                           .release = release,
                                           .streams = true,
                                           .prepare = json_messages_prepare,
                                           .receive = receive};
