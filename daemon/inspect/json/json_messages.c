#include "daemon/inspect/json/json_messages.h"

#include "base/memory.h"
#include "daemon/wire/websocket/websocket_messages.h"

#include <stdlib.h>

enum {
	STEP = 8 * 1024
};

struct json_messages {
	struct filter filter;
	struct inspection *inspection;
	const struct json_messages_judge *judge;
	struct messages messages;
	struct json_pass *json; /* NULL until a message has its first byte */
	size_t taken;           /* of the message's text */
};

/* Reads what has come of the message since the last call. */
static enum reason read_message(struct json_messages *self)
{
	struct slice text = slice_skip(buffer_slice(&self->messages.text), self->taken);
	enum reason reason = REASON_NONE;
	struct failure failure;

	self->taken += text.length;
	if (text.length && !self->json) {
		self->json = json_pass_new();
		reason = self->judge->begin(self->inspection, self->json);
	}
	while (reason == REASON_NONE && text.length)
		if (!json_pass_step(self->json, &text, &failure))
			reason = failure.reason;
	return reason;
}

static void forget_message(struct json_messages *self)
{
	if (self->judge->release)
		self->judge->release(self->inspection);
	json_pass_free(STEAL(self->json));
	self->taken = 0;
}

static enum reason judge_message(struct messages *messages, struct buffer *out)
{
	struct json_messages *self = CONTAINER_OF(messages, struct json_messages, messages);
	enum reason reason = read_message(self);
	struct failure failure;

	if (reason == REASON_NONE && self->json && !json_pass_finish(self->json, &failure))
		reason = failure.reason;
	if (reason == REASON_NONE)
		reason = self->judge->end(self->inspection);
	if (reason != REASON_NONE)
		return reason;
	forget_message(self);
	buffer_add(out, buffer_slice(&messages->raw));
	return REASON_NONE;
}

static enum reason feed(struct filter *filter, struct slice data, struct buffer *out)
{
	struct json_messages *self = (struct json_messages *)filter;
	enum reason reason = messages_feed(&self->messages, slice_head(data, STEP), judge_message, out);

	if (reason == REASON_NONE)
		reason = read_message(self);
	filter->held = messages_held(&self->messages) + json_pass_size(self->json);
	if (reason == REASON_NONE && data.length > STEP)
		return filter_pause(filter, slice_skip(data, STEP));
	return reason;
}

static void release(struct filter *filter)
{
	struct json_messages *self = (struct json_messages *)filter;

	forget_message(self);
	messages_release(&self->messages);
	free(self);
}

struct filter *json_messages_new(struct inspection *inspection,
                                 const struct json_messages_judge *judge)
{
	static const struct filter_kind kind = {feed, NULL, release};
	struct json_messages *self = NEW(struct json_messages);

	*self =
		(struct json_messages){{.kind = &kind}, inspection, judge, .messages = messages_new(true)};
	return &self->filter;
}

void json_messages_prepare(struct inspection *inspection, struct message *request,
                           struct arena *arena)
{
	if (inspection->request->websocket)
		request->fields = fields_without(&request->fields, "Sec-WebSocket-Extensions", arena);
}
