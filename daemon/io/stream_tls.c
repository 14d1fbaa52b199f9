#include "daemon/io/stream_tls.h"

#include "base/memory.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

enum {
	/* A peer that sends TLS records without data in them must not hold the loop. */
	READS_AT_ONCE = 2,
};

static void read_ahead(struct stream *stream)
{
	if (stream->readable && stream->reads_left) {
		char *room = memory_require(buffer_reserve(&stream->ahead, STREAM_ROOM));
		stream->reads_left--;
		buffer_commit(&stream->ahead, stream_receive(stream, room, STREAM_ROOM));
	} else if (stream->readable) {
		task_schedule(stream->owner);
	}
}

/* We read ahead ourselves: OpenSSL's read-ahead moves all remaining bytes after each record. */
static int bio_read(BIO *bio, char *room, size_t size, size_t *count)
{
	struct stream *stream = BIO_get_data(bio);

	if (buffer_length(&stream->ahead) == 0)
		read_ahead(stream);

	struct slice bytes = slice_head(buffer_slice(&stream->ahead), size);
	*count = bytes.length;
	slice_copy(room, bytes);
	buffer_consume(&stream->ahead, bytes.length);
	if (buffer_length(&stream->ahead) == 0)
		buffer_release(&stream->ahead);
	/* Report the end of input as "retry" too. OpenSSL would otherwise refuse to write after it. */
	BIO_clear_retry_flags(bio);
	if (*count == 0)
		BIO_set_retry_read(bio);
	return *count > 0;
}

static int bio_write(BIO *bio, const char *bytes, size_t size, size_t *count)
{
	struct stream *stream = BIO_get_data(bio);

	*count = 0;
	if (stream->gathers) {
		buffer_add(&stream->sealed, slice_make(bytes, size));
		*count = size;
	} else if (buffer_length(&stream->sealed) == 0) {
		*count = stream_transmit(stream, slice_make(bytes, size));
	}
	BIO_clear_retry_flags(bio);
	if (*count == 0)
		BIO_set_retry_write(bio);
	return *count > 0;
}

static long bio_control(BIO *bio, int command, long number, void *pointer)
{
	(void)bio;
	(void)number;
	(void)pointer;
	return command == BIO_CTRL_FLUSH;
}

static const BIO_METHOD *bio_method(void)
{
	static BIO_METHOD *method;

	if (!method) {
		method = memory_require(BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "stream"));
		BIO_meth_set_read_ex(method, bio_read);
		BIO_meth_set_write_ex(method, bio_write);
		BIO_meth_set_ctrl(method, bio_control);
	}
	return method;
}

/* Clears OpenSSL's error queue, or an old error would be attributed to the next operation. */
static SSL *tls_begin(struct stream *stream)
{
	if (ERR_peek_error())
		ERR_clear_error();
	stream->reads_left = READS_AT_ONCE;
	return stream->tls;
}

/* Whether the operation that just failed only needs to wait for the socket. */
static bool tls_is_waiting(const struct stream *stream)
{
	int error = SSL_get_error(stream->tls, -1);

	return error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE;
}

static size_t tls_receive(struct stream *stream, char *room, size_t size)
{
	size_t count = 0;

	if (SSL_read_ex(tls_begin(stream), room, size, &count) == 1)
		return count;
	if (SSL_get_error(stream->tls, 0) == SSL_ERROR_ZERO_RETURN)
		stream->input = STREAM_ENDED;
	else if (!tls_is_waiting(stream))
		stream->input = STREAM_FAILED;
	return 0;
}

/* Collects several records for one write, because the copy costs less than the extra writes. */
static size_t tls_send(struct stream *stream, struct slice bytes)
{
	size_t sent = 0, count = 0;
	int written;

	bytes = slice_head(bytes, STREAM_ROOM + STREAM_RECORD_SIZE);
	stream->gathers = bytes.length > STREAM_RECORD_SIZE;
	if (stream->gathers)
		memory_require(buffer_reserve(&stream->sealed, bytes.length + STREAM_RECORD_SIZE));
	do {
		written = SSL_write_ex(tls_begin(stream), bytes.data + sent, bytes.length - sent, &count);
		sent += written == 1 ? count : 0;
	} while (written == 1 && sent < bytes.length);
	stream->gathers = false;
	if (written != 1 && !tls_is_waiting(stream))
		stream->write_failed = true;
	return sent;
}

static bool tls_end(struct stream *stream)
{
	return SSL_shutdown(tls_begin(stream)) >= 0 || !tls_is_waiting(stream);
}

void stream_start_tls(struct stream *stream, SSL *tls)
{
	static const struct stream_layer layer = {tls_receive, tls_send, tls_end};
	BIO *bio = memory_require(BIO_new(bio_method()));

	BIO_set_data(bio, stream);
	BIO_set_init(bio, 1);
	SSL_set_bio(tls, bio, bio);
	SSL_set_mode(tls, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
	                      SSL_MODE_RELEASE_BUFFERS);
	stream->tls = tls;
	stream->layer = &layer;
	stream->ahead = stream->in;
	stream->in = buffer_growing(STREAM_BUFFER_MAX);
}

enum stream_handshake stream_handshake(struct stream *stream)
{
	if (SSL_do_handshake(tls_begin(stream)) == 1)
		return HANDSHAKE_DONE;
	bool waiting = tls_is_waiting(stream) && stream->input == STREAM_OPEN && !stream->write_failed;
	return waiting ? HANDSHAKE_WAITING : HANDSHAKE_FAILED;
}
