/* Reads the type and the coding of a body from its message's fields. */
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

/*
 * Whether the message has exactly one Content-Type, which is among the space-separated `types` and
 * names no charset other than UTF-8.
 */
bool content_is_utf8(const struct message *message, const char *types);

/* The same for any JSON type, such as application/merge-patch+json. */
bool content_is_utf8_json(const struct message *message);

/* Whether it has no type, or one under which curl and fetch send JSON, and model providers read it.
 */
bool content_could_be_json(const struct message *message);

/* Whether it has exactly one Content-Type, multipart/form-data. `*value` gets that field's value.
 */
bool content_is_multipart(const struct message *message, struct slice *value);

/* Also returns CODING_OTHER for several codings, and for compression in gRPC or a WebSocket. */
enum content_coding content_coding_of(const struct message *message);

/* An Accept-Encoding value with only the codings that keymoat can decode. */
struct slice content_scannable_offer(struct slice offer, struct arena *arena);

/* Replaces the request's fields with a copy that asks for an uncompressed answer. */
void content_ask_for_identity(struct message *request, struct arena *arena);
