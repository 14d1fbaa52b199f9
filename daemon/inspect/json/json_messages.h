/*
 * A filter that reads each message of a client's WebSocket as a JSON document, while it arrives. A
 * message is passed on only when it is whole and has been judged.
 */
#pragma once

#include "daemon/inspect/inspection.h"

struct json_messages_judge {
	/* Adds the listeners, when a message has its first byte. */
	enum reason (*begin)(struct inspection *inspection, struct json_pass *json);
	/* Judges a whole message, which may be empty. */
	enum reason (*end)(struct inspection *inspection);
	/* Frees what `begin` made, after each message and when the filter is freed. May be NULL. */
	void (*release)(struct inspection *inspection);
};

/* The filter borrows both. */
MUST_USE struct filter *json_messages_new(struct inspection *inspection,
                                          const struct json_messages_judge *judge);

/* An inspector's `prepare`: keeps the two sides from agreeing to compress their messages. */
void json_messages_prepare(struct inspection *inspection, struct message *request,
                           struct arena *arena);
