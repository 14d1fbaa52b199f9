/*
 * A connection, plain or under TLS, as two buffers. Its owner pulls input with stream_fill() when
 * it wants more, which is all the back-pressure there is. Output is sent in the SEND phase. The
 * owner's task is scheduled whenever either could go further; nothing calls back.
 */
#pragma once

#include "base/buffer.h"
#include "daemon/io/loop.h"

#include <openssl/types.h>

enum stream_input {
	STREAM_OPEN,
	STREAM_ENDED,  /* the peer finished */
	STREAM_CUT,    /* the peer closed without ending TLS, so bytes may be missing */
	STREAM_FAILED, /* reset, or invalid TLS */
};

enum {
	STREAM_RECORD_SIZE = 16 * 1024,
	STREAM_ROOM = 64 * 1024,
	/* Parsers refuse and writers wait long before this. It only limits the cost of a bug. */
	STREAM_BUFFER_MAX = 8 * 1024 * 1024,
};

struct stream;

/* What stands between a stream's buffers and its socket: nothing, or TLS (see stream_tls.h). */
struct stream_layer {
	size_t (*receive)(struct stream *stream, char *room, size_t size); /* as stream_receive() */
	size_t (*send)(struct stream *stream, struct slice bytes); /* may leave records in `sealed` */
	/* Tells the peer that the output is complete. False if that must wait. May be NULL. */
	bool (*end)(struct stream *stream);
};

struct stream {
	struct buffer in; /* the owner consumes it */
	enum stream_input input;
	bool write_failed; /* output is thrown away from then on */
	bool finished;     /* stream_finish() is through */
	SSL *tls;

	int fd;
	const struct stream_layer *layer;
	struct event *event;
	struct watch blocked;
	struct task *owner;
	struct task sender;
	struct buffer out;
	struct buffer ahead, sealed; /* TLS records: read and not yet opened, made and not yet sent */
	bool readable, ignored, paused;
	bool finishing, notifies, awaited, abortive, gathers;
	uint8_t reads_left;
};

/* Takes over a connected socket. */
void stream_open(struct stream *stream, int fd, struct task *owner);

/*
 * Drops what is unsent. With `reset`, the peer sees an error and not an end. May be called
 * twice.
 */
void stream_close(struct stream *stream, bool reset);

/* While this is on, the peer sees a reset at any close before stream_finish() is through. */
void stream_set_abortive(struct stream *stream, bool abortive);

/* Reads once. True if `in` grew or `input` changed; if not, the owner is scheduled when it can. */
bool stream_fill(struct stream *stream);

/*
 * Whether the peer has sent nothing and not closed: as of the last poll, or with `probe`, of
 * now.
 */
MUST_USE bool stream_is_quiet(struct stream *stream, bool probe);

/* Frees `in` if it is empty, so that an idle connection holds no buffer. */
void stream_rest(struct stream *stream);

/* The buffer to add output to. Ask again for each use. */
struct buffer *stream_output(struct stream *stream);

/* Whether to add more body. When that turns true again, the owner is scheduled. */
bool stream_has_room(const struct stream *stream);

/* Whether all output has gone. If not, the owner is scheduled when it has. */
bool stream_await_sent(struct stream *stream);

/*
 * Ends the output once it is sent; with `notify`, also in TLS, which tells that nothing is
 * missing.
 */
void stream_finish(struct stream *stream, bool notify);

/* The rest is for code that uses the socket in the stream's place: TLS and splicing. */

/* Call this after each read of the socket, once `input` is up to date. */
void stream_note_read(struct stream *stream, bool may_have_more);

/* Reads the socket. Returns 0 if no byte has arrived or the input has ended; `input` says which. */
size_t stream_receive(struct stream *stream, char *room, size_t size);

/*
 * Writes to the socket. If it returns 0, sending resumes when the socket has room. A failed write
 * counts as sent, so that the owner can still read what the peer sent before it left.
 */
size_t stream_transmit(struct stream *stream, struct slice bytes);
