/* The far end of one of the worker's sockets: a sandbox's client, or an origin. It never blocks. */
#pragma once

#include "base/buffer.h"

#include <openssl/ssl.h>

struct peer {
	int fd;
	SSL *tls; /* NULL until TLS starts */
	struct buffer *unsent, *heard;
	size_t tls_start;  /* an offset into `heard` */
	bool speaks_http2; /* as a client */
};

/* Takes over `fd`. */
struct peer peer_of(int fd);

/* Takes over `tls`, which must already be set up as a client or a server. */
void peer_start_tls(struct peer *peer, SSL *tls);

/* Sends and reads what it can. True if any byte moved. */
bool peer_exchange(struct peer *peer);

void peer_close(struct peer *peer);

/* Whether the peer has received the key, even split over chunks or frames, or encoded by HPACK. */
bool peer_has_secret(const struct peer *peer);
