/* Runs TLS on a stream. After the handshake, the stream's buffers hold the decrypted bytes. */
#pragma once

#include "daemon/io/stream.h"

enum stream_handshake {
	HANDSHAKE_WAITING,
	HANDSHAKE_DONE,
	HANDSHAKE_FAILED
};

/* Takes over `tls`. The bytes in `in` are the start of the handshake. No output may be waiting. */
void stream_start_tls(struct stream *stream, SSL *tls);

/* Continues the handshake. While it waits, the owner is scheduled when it can go further. */
MUST_USE enum stream_handshake stream_handshake(struct stream *stream);
