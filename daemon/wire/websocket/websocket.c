#include "daemon/wire/websocket/websocket.h"

#include "base/codec/encoding.h"

#include <openssl/evp.h>

enum {
	KEY_LENGTH = 24
};

/* Empty unless there is exactly one such field. */
static struct slice only_value(const struct fields *fields, struct slice name)
{
	const struct field *first = fields_find(fields, name);

	if (!first)
		return SLICE("");
	size_t passed = (size_t)(first - fields->items) + 1;
	struct fields rest = {fields->items + passed, fields->count - passed};
	return fields_find(&rest, name) ? SLICE("") : first->value;
}

static struct slice key_of(const struct message *request)
{
	return only_value(&request->fields, SLICE("sec-websocket-key"));
}

bool websocket_check_request(const struct message *request, struct failure *failure)
{
	if (!slice_equal(request->method, SLICE("GET")) || request->body != BODY_NONE)
		return failure_malformed(failure, "a WebSocket opens with a GET that has no body");
	return key_of(request).length == KEY_LENGTH ||
	       failure_malformed(failure, "a WebSocket needs one valid Sec-WebSocket-Key");
}

bool websocket_check_response(const struct message *request, const struct message *response,
                              struct failure *failure)
{
	char seed_storage[2 * KEY_LENGTH + 16], proof_storage[2 * EVP_MAX_MD_SIZE];
	struct buffer seed = buffer_fixed(seed_storage, sizeof seed_storage);
	struct buffer proof = buffer_fixed(proof_storage, sizeof proof_storage);
	unsigned char digest[EVP_MAX_MD_SIZE];
	unsigned length;

	if (!request->websocket || !response->websocket)
		return failure_set(failure, REASON_ORIGIN_MALFORMED, "that upgrade was not asked for");
	buffer_add(&seed, key_of(request));
	buffer_add(&seed, SLICE("258EAFA5-E914-47DA-95CA-C5AB0DC85B11"));
	if (EVP_Digest(seed_storage, buffer_length(&seed), digest, &length, EVP_sha1(), NULL)) {
		base64_encode(&proof, slice_make(digest, length));
		if (slice_equal(buffer_slice(&proof),
		                only_value(&response->fields, SLICE("sec-websocket-accept"))))
			return true;
	}
	return failure_set(failure, REASON_ORIGIN_MALFORMED, "Sec-WebSocket-Accept is wrong");
}
