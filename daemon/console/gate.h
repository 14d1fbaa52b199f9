/*
 * Decides who may use the console, and does no I/O. Coming from loopback proves nothing, because
 * every local user, any site in the browser, and some sandboxes can reach it. So the printed link
 * has a token, which the page trades once for a key. The page sends the key in a header, because a
 * cookie would also go to every other port of the address.
 */
#pragma once

#include "base/secret.h"
#include "daemon/wire/http/message.h"
#include "policy/net/address.h"

#define GATE_SCHEME "http://"

struct gate {
	char authority[ENDPOINT_TEXT_SIZE]; /* as a browser spells it */
	struct secret token;                /* empty once it is spent */
	struct secret key;                  /* empty until then */
};

void gate_open(struct gate *gate, const struct endpoint *endpoint);
void gate_close(struct gate *gate);

/* Returns why the request may come from another site, or NULL if it does not. */
const char *gate_check_origin(const struct gate *gate, const struct message *request);

/* If the request has the token, this spends the token and makes the key. */
MUST_USE bool gate_redeem(struct gate *gate, const struct message *request);

/* Whether the request has the key. */
MUST_USE bool gate_admits(const struct gate *gate, const struct message *request);
