/* What a message's fields say of its body. */
#pragma once

#include "base/arena.h"
#include "base/codec/decoder.h"
#include "daemon/wire/http/message.h"

enum content_type {
	CONTENT_OTHER,
	CONTENT_FORM,
	CONTENT_JSON
};

enum content_type content_type_of(const struct message *message);
bool content_is_grpc(const struct message *message);
bool content_is_events(const struct message *message);

/* Whether there is one Content-Type, of those that spaces divide, with no charset but UTF-8. */
bool content_is_utf8(const struct message *message, const char *types);

/* CODING_OTHER also for several codings, and for compression within gRPC or a WebSocket. */
enum content_coding content_coding_of(const struct message *message);

/* An Accept-Encoding value with only the codings that keymoat can decode. */
struct slice content_scannable_offer(struct slice offer, struct arena *arena);

/* Gives the request new fields, which offer no coding. */
void content_ask_for_identity(struct message *request, struct arena *arena);
