/* The server's half of SOCKS5 (RFC 1928) with user and password (RFC 1929). */
#pragma once

#include "base/reader.h"
#include "daemon/wire/progress.h"
#include "policy/decide/reason.h"
#include "policy/net/host.h"

enum {
	SOCKS5_VERSION = 5
};

enum socks5_method {
	SOCKS5_OPEN = 0,
	SOCKS5_PASSWORD = 2,
	SOCKS5_NO_METHOD = 0xff
};

struct socks5_request {
	bool is_connect;
	struct host host;
	uint16_t port;
};

/* Each leaves `input` after what it read. Slices borrow from it. */
MUST_USE enum progress socks5_parse_greeting(struct reader *input, struct slice *methods);
MUST_USE enum progress socks5_parse_login(struct reader *input, struct slice *user,
                                          struct slice *password);
MUST_USE enum progress socks5_parse_request(struct reader *input, struct socks5_request *request);

void socks5_write_method(struct buffer *out, enum socks5_method method);
void socks5_write_login(struct buffer *out, bool accepted);

/* REASON_NONE is success. */
void socks5_write_reply(struct buffer *out, enum reason reason);
void socks5_write_unsupported(struct buffer *out);
