/*
 * Holds an answer that may carry a new token until the answer is whole, so that the token can be
 * replaced before the client sees it.
 */
#pragma once

#include "broker/capture/capture.h"
#include "daemon/wire/http/message.h"

/* The zero value holds nothing. */
struct held_answer {
	bool is_awaited;
	struct message head;
	struct buffer body;
	struct arena arena;
};

/* Makes a request ask for an answer that can be read: whole, and not compressed. */
void held_answer_ask(struct fields *fields, struct arena *arena);

/* Copies a final head. */
MUST_USE bool held_answer_begin(struct held_answer *held, const struct message *response,
                                struct failure *failure);
MUST_USE bool held_answer_add(struct held_answer *held, struct slice data, struct failure *failure);

/* Replaces the tokens in `held->head` and in `*body`. Both last until held_answer_release(). */
MUST_USE bool held_answer_finish(struct held_answer *held, const struct capture_context *capturing,
                                 struct slice *body, struct failure *failure);

void held_answer_release(struct held_answer *held);
