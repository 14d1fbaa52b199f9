/*
 * A stream is a connection, with or without TLS, that has an input buffer and an output buffer. It
 * reads only when its owner calls stream_fill(), which provides back-pressure. Output is sent in
 * the loop's SEND phase. The owner's task is scheduled whenever it can make progress; the stream
 * never calls back.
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
	struct buffer in; /* the owner consumes these bytes */
	enum stream_input input;
	bool write_failed; /* after this, output is discarded */
	bool finished;     /* stream_finish() has completed */
	SSL *tls;

	int fd;
	const struct stream_layer *layer;
	struct event *event;
	struct watch blocked;
	struct task *owner;
	struct task sender;
	struct buffer out;
	struct buffer ahead, sealed; /* TLS records: not yet decrypted; not yet sent */
	bool readable, ignored, paused;
	bool finishing, notifies, awaited, abortive, gathers;
	uint8_t reads_left;
};

/* Takes over a connected socket. */
void stream_open(struct stream *stream, int fd, struct task *owner);

/* Discards unsent output. With `reset`, the peer sees an error. This may be called twice. */
void stream_close(struct stream *stream, bool reset);

/* While this is on, the peer sees a reset if the socket closes before stream_finish() completes. */
void stream_set_abortive(struct stream *stream, bool abortive);

/*
 * Reads once. True if `in` grew or `input` changed. Otherwise the owner is scheduled when there is
 * more to read.
 */
bool stream_fill(struct stream *stream);

/*
 * Whether the peer has sent nothing and has not closed. The answer is as of the last poll, unless
 * `probe` asks the kernel now.
 */
MUST_USE bool stream_is_quiet(struct stream *stream, bool probe);

/* Frees `in` if it is empty, so that an idle connection holds no buffer. */
void stream_rest(struct stream *stream);

/* Returns the output buffer, and schedules its sending. Call it again for each addition. */
struct buffer *stream_output(struct stream *stream);

/* Whether the owner may add more output. The owner is scheduled when this becomes true again. */
bool stream_has_room(const struct stream *stream);

/* Whether all output has gone. If not, the owner is scheduled when it has. */
bool stream_await_sent(struct stream *stream);

/*
 * Shuts down the output once it is sent. With `notify`, it first sends TLS's close_notify, which
 * tells the peer that nothing is missing.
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
