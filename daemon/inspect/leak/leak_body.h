/*
 * Searches a request's body in bounded steps. It reads through a content coding, the pack of a git
 * push, and the messages of gRPC or a WebSocket. It also tells how much of the body may leave.
 */
#pragma once

#include "daemon/inspect/git/git_pack.h"
#include "daemon/inspect/leak/leak_search.h"
#include "daemon/wire/http/message.h"
#include "daemon/wire/websocket/websocket_frames.h"

enum leak_step {
	LEAK_NEEDS_INPUT,
	LEAK_HAS_MORE,     /* call again, even if no input is left */
	LEAK_MESSAGE_ENDS, /* at `taken`; call again */
	LEAK_UNREADABLE,   /* it must not be called again */
};

struct leak_body {
	struct leak_search search;
	/* Counts of the bytes as they were sent. */
	uint64_t taken;
	uint64_t cleared; /* a later match has no part in these */

	/* With leak_body_copy(): the body, or the present message, decoded and masked. */
	struct buffer copy;
	bool is_text_message; /* the message is text, and had no control frame inside it */

	/* Private. */
	bool is_websocket, is_grpc, in_message;
	struct decoder *decoder;
	struct git_pack *pack;
	struct frames frames;
	size_t grpc_prefix_read;
	uint32_t grpc_left;
	struct buffer decoded;
	bool decoder_has_more, pack_has_more;
	struct buffer unsearched;       /* the rest of a step's text, if the step ran out of budget */
	bool ends_text;                 /* the text ends with that rest */
	enum leak_step postponed;       /* the step's result, which waits until the rest is searched */
	uint64_t marked, marked_length; /* `taken` and the search's length at an earlier time */
};

/* `body` must be zeroed. The request is not kept. */
void leak_body_init(struct leak_body *body, struct leaks *leaks, const struct message *request);
void leak_body_release(struct leak_body *body);

/* Whether the bytes that are sent are those that are searched, so they can be masked in place. */
static inline bool leak_body_is_plain(const struct leak_body *body)
{
	return !body->decoder && !body->pack && !body->is_websocket;
}

/* Makes a body that is not plain fill `copy`. Nothing is then cleared before its end. */
void leak_body_copy(struct leak_body *body);

/* Takes what it has read from the front of `*sent`. */
MUST_USE enum leak_step leak_body_step(struct leak_body *body, struct slice *sent);

/* Call it after LEAK_NEEDS_INPUT. Returns false if a compressed body is cut short. */
bool leak_body_end(struct leak_body *body);

/* The bytes of memory that the reading uses. */
size_t leak_body_size(const struct leak_body *body);
