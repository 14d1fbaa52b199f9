#include "daemon/console/gate.h"

#include "base/codec/encoding.h"
#include "base/hash.h"

enum {
	SECRET_BYTES = 20,
	HTTP_PORT = 80,
};

static void choose(struct secret *secret)
{
	char bytes[SECRET_BYTES], storage[2 * SECRET_BYTES];
	struct buffer text = buffer_fixed(storage, sizeof storage);

	random_fill(bytes, sizeof bytes);
	hex_encode(&text, slice_make(bytes, sizeof bytes));
	secret_assign(secret, buffer_slice(&text));
}

void gate_open(struct gate *gate, const struct endpoint *endpoint)
{
	*gate = (struct gate){0};

	struct buffer text = buffer_fixed(gate->authority, sizeof gate->authority - 1);
	endpoint_format(&text, endpoint);
	if (endpoint->port == HTTP_PORT)
		gate->authority[buffer_length(&text) - strlen(":80")] = '\0';
	choose(&gate->token);
}

void gate_close(struct gate *gate)
{
	secret_release(&gate->token);
	secret_release(&gate->key);
}

static bool is_own_origin(const struct gate *gate, struct slice origin)
{
	return slice_take_prefix(&origin, SLICE(GATE_SCHEME)) &&
	       slice_equal(origin, slice_of(gate->authority));
}

const char *gate_check_origin(const struct gate *gate, const struct message *request)
{
	const struct field *origin = fields_find(&request->fields, SLICE("Origin"));

	/* A site that points its own name at loopback still has that name in Host. */
	if (request->authority.length || !slice_equal(request->host, slice_of(gate->authority)))
		return "the console answers only at the address in its link";
	/* Browsers send Origin with every method but GET and HEAD. */
	if (origin ? !is_own_origin(gate, origin->value) : !slice_equal(request->method, SLICE("GET")))
		return "the console answers only its own page";
	return NULL;
}

static bool has_bearer(const struct message *request, const struct secret *secret)
{
	const struct field *field = fields_find(&request->fields, SLICE("Authorization"));
	struct slice value = field ? field->value : SLICE("");

	return slice_take_prefix(&value, SLICE("Bearer ")) && secret_matches(secret, value);
}

bool gate_redeem(struct gate *gate, const struct message *request)
{
	if (!has_bearer(request, &gate->token))
		return false;
	secret_release(&gate->token);
	choose(&gate->key);
	return true;
}

bool gate_admits(const struct gate *gate, const struct message *request)
{
	return has_bearer(request, &gate->key);
}
