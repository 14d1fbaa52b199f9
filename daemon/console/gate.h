/*
 * Who may use the console. Loopback is open to every local user, to any site in the browser, and to
 * a sandbox whose rules lead there, so coming from it proves nothing. Only the link's token does.
 * It is traded, once, for a key that the page sends as a header: a cookie would also go to every
 * other port of the address. No I/O.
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

/* Why the request may be another site's doing, or NULL. */
const char *gate_check_origin(const struct gate *gate, const struct message *request);

/* Spends the token and makes the key, if the request bears the token. */
MUST_USE bool gate_redeem(struct gate *gate, const struct message *request);

/* Whether the request bears the key. */
MUST_USE bool gate_admits(const struct gate *gate, const struct message *request);
