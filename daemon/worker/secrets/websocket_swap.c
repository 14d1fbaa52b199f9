/*
 * The filter that swaps placeholders in the WebSocket messages from a client. Each message is
 * gathered, searched and sent in bounded steps.
 */
#include "base/hash.h"
#include "base/memory.h"
#include "broker/swap/foreign.h"
#include "daemon/io/time_share.h"
#include "daemon/wire/websocket/websocket_messages.h"
#include "daemon/worker/secrets/websocket_filters.h"

#include <stdlib.h>

enum {
	STEP_BYTES = 16 * 1024
};

/* A message that has arrived whole. It is zero until then. */
struct whole_message {
	struct buffer raw, text;
	struct arena arena;
	struct body_index *index; /* while it is searched */

	/* What is left to send: the pieces from `next` on, or else `raw`. */
	struct swapped_body swapped;
	size_t next, position;
	uint8_t key[4];
};

struct swap {
	struct filter filter;
	const struct permit *permit;
	const struct secret_set *secret_set;
	const struct swap_plan *plan;
	const struct scanner *scanner;
	struct messages messages;
	struct whole_message message;
};

/* The scanner dates from the handshake, so it would not mask a newer value that is echoed. */
static bool has_rotated(const struct swap *swap)
{
	for (size_t i = 0; i < swap->plan->count; i++) {
		const struct held_secret *held_secret =
			secret_set_find(swap->secret_set, swap->plan->placeholders[i]);
		if (!scanner_knows(swap->scanner, secret_reveal(held_secret->value)))
			return true;
	}
	return false;
}

static void forget(struct whole_message *message)
{
	buffer_release(&message->raw);
	buffer_release(&message->text);
	arena_release(&message->arena);
	*message = (struct whole_message){0};
}

/* Returns whether any of the places is new to the index. */
static bool look_for_places(struct body_index *index, const struct secret_set *local)
{
	bool has_new = false;

	for (size_t i = 0; i < local->count; i++) {
		has_new |= body_index_look_for(index, local->items[i].spec->places);
		has_new |= body_index_look_for(index, local->items[i].spec->known_places);
	}
	return has_new;
}

static void begin_search(struct swap *swap)
{
	struct whole_message *message = &swap->message;
	struct secret_set local = swap_local_secrets(swap->permit, swap->secret_set, &message->arena);

	message->index = body_index_new(PLACE_WEBSOCKET, buffer_slice(&message->text), &message->arena);
	look_for_places(message->index, &local);
}

static enum reason take_message(struct messages *messages, struct buffer *out)
{
	struct swap *swap = CONTAINER_OF(messages, struct swap, messages);

	(void)out;
	swap->message.raw = messages->raw;
	swap->message.text = messages->text;
	messages->raw = buffer_growing(messages->raw.limit);
	messages->text = buffer_growing(messages->text.limit);
	begin_search(swap);
	return REASON_NONE;
}

static enum reason end_search(struct swap *swap, const struct secret_set *local, struct buffer *out)
{
	struct whole_message *message = &swap->message;
	struct parts parts = {.body = buffer_slice(&message->text),
	                      .body_kind = PLACE_WEBSOCKET,
	                      .index = STEAL(message->index),
	                      .swapped = &message->swapped};
	enum reason reason =
		swap_plan(swap->permit, local, &parts, &message->arena, &(struct swap_plan){0});
	size_t length = 0;

	if (reason == REASON_NONE)
		reason = foreign_check(local, &parts);
	if (reason != REASON_NONE)
		return reason;
	if (!swap_apply(swap->permit, local, swap->plan, &message->arena, &parts))
		return REASON_SECRET_UNAVAILABLE;
	if (message->swapped.count == 0)
		return REASON_NONE;
	if (has_rotated(swap))
		return REASON_SECRET_UNAVAILABLE;
	for (size_t i = 0; i < message->swapped.count; i++)
		length += message->swapped.pieces[i].length;
	random_fill(message->key, sizeof message->key);
	frames_begin_text(out, message->key, length);
	return REASON_NONE;
}

static enum reason search(struct swap *swap, struct buffer *out)
{
	struct whole_message *message = &swap->message;
	bool has_more;
	enum reason reason = body_index_step(message->index, &has_more);

	if (reason != REASON_NONE || has_more)
		return reason;

	struct secret_set local = swap_local_secrets(swap->permit, swap->secret_set, &message->arena);
	if (!look_for_places(message->index, &local))
		return end_search(swap, &local, out);
	begin_search(swap); /* a reload has added a place */
	return REASON_NONE;
}

static void send_raw(struct whole_message *message, struct buffer *out)
{
	buffer_add(out, slice_head(buffer_slice(&message->raw), STEP_BYTES));
	buffer_consume(&message->raw, STEP_BYTES);
	if (buffer_length(&message->raw) == 0)
		forget(message);
}

static void send_swapped(struct whole_message *message, struct buffer *out)
{
	struct slice *rest = &message->swapped.pieces[message->next];
	struct slice piece = slice_head(*rest, STEP_BYTES);

	out->sensitive = true;
	frames_add_masked(out, message->key, message->position, piece);
	message->position += piece.length;
	*rest = slice_skip(*rest, piece.length);
	if (rest->length == 0 && ++message->next == message->swapped.count)
		forget(message);
}

static bool has_message(const struct swap *swap)
{
	return buffer_length(&swap->message.raw) > 0;
}

static enum reason step(struct swap *swap, struct slice *data, struct buffer *out)
{
	if (!has_message(swap)) {
		struct slice piece = slice_head(*data, STEP_BYTES);
		size_t length = piece.length;
		enum reason reason = messages_step(&swap->messages, &piece, take_message, out);

		*data = slice_skip(*data, length - piece.length);
		return reason;
	}
	if (swap->message.index)
		return search(swap, out);
	(swap->message.swapped.count ? send_swapped : send_raw)(&swap->message, out);
	return REASON_NONE;
}

static enum reason feed(struct filter *filter, struct slice data, struct buffer *out)
{
	struct swap *swap = (struct swap *)filter;
	enum reason reason;
	bool has_more;

	do {
		reason = step(swap, &data, out);
		has_more = reason == REASON_NONE && (data.length || has_message(swap));
	} while (has_more && !time_share_must_yield());
	filter->held = messages_held(&swap->messages) + buffer_length(&swap->message.raw) +
	               buffer_length(&swap->message.text);
	return has_more ? filter_pause(filter, data) : reason;
}

static void release(struct filter *filter)
{
	struct swap *swap = (struct swap *)filter;

	messages_release(&swap->messages);
	forget(&swap->message);
	free(swap);
}

struct filter *websocket_swap_new(const struct permit *permit, const struct secret_set *secret_set,
                                  const struct swap_plan *plan, const struct scanner *scanner)
{
	static const struct filter_kind kind = {feed, NULL, release};
	struct swap *swap = NEW(struct swap);

	*swap = (struct swap){
		{.kind = &kind}, permit, secret_set, plan, scanner, .messages = messages_new(false)};
	return &swap->filter;
}
