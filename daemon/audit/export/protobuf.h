/* The part of the Protocol Buffers wire format that OTLP needs. */
#pragma once

#include "base/buffer.h"

void protobuf_add_varint(struct buffer *out, unsigned field, uint64_t value);
void protobuf_add_fixed64(struct buffer *out, unsigned field, uint64_t value);
void protobuf_add_bytes(struct buffer *out, unsigned field, struct slice bytes);

/* A byte that is not UTF-8 becomes U+FFFD, since a parser would refuse the whole message. */
void protobuf_add_string(struct buffer *out, unsigned field, struct slice text);

/* Wraps everything that was added since `out` had the length `start` in one field. */
void protobuf_wrap(struct buffer *out, unsigned field, size_t start);

struct protobuf_value {
	uint64_t number;    /* of a varint */
	struct slice bytes; /* of a string or a message; borrowed */
};

/* Returns the field's last value before the message ends or becomes invalid, or zero if none. */
struct protobuf_value protobuf_find(struct slice message, unsigned field);
