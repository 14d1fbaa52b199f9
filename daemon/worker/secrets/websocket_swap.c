/* The filter that swaps placeholders in the WebSocket messages from a client. */
#include "base/hash.h"
#include "base/memory.h"
#include "broker/swap/foreign.h"
#include "daemon/wire/websocket/websocket_messages.h"
#include "daemon/worker/secrets/websocket_filters.h"

#include <stdlib.h>

struct swap {
	struct filter filter;
	const struct permit *permit;
	const struct secret_set *secret_set;
	const struct swap_plan *plan;
	const struct scanner *scanner;
	struct messages messages;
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

static enum reason send_message(struct messages *messages, struct buffer *out)
{
	struct swap *swap = CONTAINER_OF(messages, struct swap, messages);
	SCOPED(arena_release) struct arena arena = {0};
	struct parts parts = {.body = buffer_slice(&messages->text), .body_kind = PLACE_WEBSOCKET};
	struct secret_set local = swap_local_secrets(swap->permit, swap->secret_set, &arena);
	enum reason reason = swap_plan(swap->permit, &local, &parts, &arena, &(struct swap_plan){0});
	uint8_t key[4];

	if (reason == REASON_NONE)
		reason = foreign_check(&local, &parts);
	if (reason != REASON_NONE)
		return reason;
	if (!swap_apply(swap->permit, &local, swap->plan, &arena, &parts))
		return REASON_SECRET_UNAVAILABLE;
	if (parts.body.data == buffer_slice(&messages->text).data) {
		buffer_add(out, buffer_slice(&messages->raw));
	} else if (has_rotated(swap)) {
		return REASON_SECRET_UNAVAILABLE;
	} else {
		random_fill(key, sizeof key);
		out->sensitive = true;
		frames_write_text(out, key, parts.body);
	}
	return REASON_NONE;
}

static enum reason feed(struct filter *filter, struct slice data, struct buffer *out)
{
	struct swap *swap = (struct swap *)filter;
	enum reason reason = messages_feed(&swap->messages, data, send_message, out);

	filter->held = messages_held(&swap->messages);
	return reason;
}

static void release(struct filter *filter)
{
	struct swap *swap = (struct swap *)filter;

	messages_release(&swap->messages);
	free(swap);
}

struct filter *websocket_swap_new(const struct permit *permit, const struct secret_set *secret_set,
                                  const struct swap_plan *plan, const struct scanner *scanner)
{
	static const struct filter_kind kind = {feed, NULL, release};
	struct swap *swap = NEW(struct swap);

	*swap = (struct swap){{.kind = &kind}, permit, secret_set, plan, scanner, messages_new(false)};
	return &swap->filter;
}
