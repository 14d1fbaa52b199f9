/* Reads the server name from a TLS ClientHello. */
#pragma once

#include "daemon/wire/progress.h"
#include "policy/net/host.h"

enum {
	TLS_HANDSHAKE_RECORD = 0x16
};

/* Reads the body of a server_name extension (RFC 6066, 3), which must hold exactly one name. */
MUST_USE bool client_hello_server_name(struct slice extension, struct host *host);

enum {
	CLIENT_HELLO_MAX = 32 * 1024,
	CLIENT_HELLO_RECORDS_MAX = 64
};

/* Reads the hello at the start of a connection. `server_name` stays empty if there is none. */
MUST_USE enum progress client_hello_parse(struct slice input, struct host *server_name);
