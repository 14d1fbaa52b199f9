#include "tests/fuzz/peer.h"

#include "base/os/file.h"
#include "daemon/wire/http1/http1_body.h"
#include "daemon/wire/websocket/websocket_frames.h"
#include "tests/fuzz/secret.h"

#include <nghttp2/nghttp2.h>
#include <openssl/err.h>
#include <unistd.h>

struct peer peer_of(int fd)
{
	return (struct peer){.fd = fd, .unsent = fuzz_buffer(), .heard = fuzz_buffer()};
}

void peer_start_tls(struct peer *peer, SSL *tls)
{
	REQUIRE(tls && SSL_set_fd(tls, peer->fd));
	SSL_set_mode(tls, SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
	peer->tls = tls;
	peer->tls_start = buffer_length(peer->heard);
}

static uint64_t count_moved(const struct peer *peer)
{
	const BIO *socket = peer->tls ? SSL_get_rbio(peer->tls) : NULL;

	return buffer_length(peer->heard) - buffer_length(peer->unsent) +
	       BIO_number_read((BIO *)socket) + BIO_number_written((BIO *)socket);
}

bool peer_exchange(struct peer *peer)
{
	static char room[16 * 1024];
	struct slice unsent = buffer_slice(peer->unsent);
	uint64_t before = count_moved(peer);
	ssize_t count;

	if (peer->fd < 0)
		return false;
	if (unsent.length) {
		count = peer->tls ? SSL_write(peer->tls, unsent.data, (int)unsent.length)
		                  : write(peer->fd, unsent.data, unsent.length);
		buffer_consume(peer->unsent, count > 0 ? (size_t)count : 0);
	}
	count = peer->tls ? SSL_read(peer->tls, room, sizeof room) : read(peer->fd, room, sizeof room);
	buffer_add(peer->heard, slice_make(room, count > 0 ? (size_t)count : 0));
	ERR_clear_error();
	return count_moved(peer) != before;
}

void peer_close(struct peer *peer)
{
	SSL_free(STEAL(peer->tls));
	fd_close(&peer->fd);
}

static bool messages_have_secret(struct slice rest)
{
	struct buffer *message = fuzz_buffer();
	struct frames frames = {0};
	struct frame_piece piece;

	while (rest.length && frames_step(&frames, &rest, &piece)) {
		if (frames_in_control(&frames))
			continue;
		buffer_add(message, piece.payload);
		if (piece.ends_frame && frames.is_final)
			buffer_add_byte(message, '\n');
	}
	return secret_shows(buffer_slice(message));
}

static bool take_head(struct slice *rest, struct message *response)
{
	struct http1_scan scan = {0};
	struct http1_terms terms = {0};
	struct failure failure;

	if (!http1_scan(&scan, HTTP1_RESPONSE, *rest, &failure) || !scan.done)
		return false;
	struct http1_text text = {slice_head(*rest, scan.length), scan.lines, &fuzz_arena};
	*rest = slice_skip(*rest, scan.length);
	return http1_parse_response(text, SLICE("GET"), response, &terms, &failure);
}

static bool answers_have_secret(struct slice rest)
{
	for (struct message response = {0}; take_head(&rest, &response);
	     response = (struct message){0}) {
		struct http1_body body = http1_body_of(&response);
		struct buffer *data = fuzz_buffer();
		struct http1_piece piece;
		struct failure failure;

		if (response.status == 101)
			return messages_have_secret(rest);
		/*
		 * Either this responds to a HEAD or a CONNECT, or its body looks like another
		 * response.
		 */
		if (response.body != BODY_NONE && slice_starts_with(rest, SLICE("HTTP/1.")))
			return false;
		while (http1_body_step(&body, rest, &fuzz_arena, &piece, &failure) && piece.consumed) {
			buffer_add(data, piece.data);
			rest = slice_skip(rest, piece.consumed);
		}
		if (secret_shows(buffer_slice(data)))
			return true;
	}
	return false;
}

static void unpack_fields(nghttp2_hd_inflater *inflater, struct slice block, bool is_last,
                          struct buffer *out)
{
	for (int flags = NGHTTP2_HD_INFLATE_EMIT; flags & NGHTTP2_HD_INFLATE_EMIT;) {
		nghttp2_nv field;
		ssize_t count = nghttp2_hd_inflate_hd2(inflater, &field, &flags,
		                                       (const uint8_t *)block.data, block.length, is_last);
		if (count < 0)
			return;
		block = slice_skip(block, (size_t)count);
		if (flags & NGHTTP2_HD_INFLATE_EMIT)
			buffer_format(out, "%s: %s\n", field.name, field.value);
		if (flags & NGHTTP2_HD_INFLATE_FINAL)
			nghttp2_hd_inflate_end_headers(inflater);
	}
}

static bool frames_have_secret(struct slice bytes)
{
	struct buffer *fields = fuzz_buffer(), *bodies[8];
	nghttp2_hd_inflater *inflater;
	bool shows = false;

	for (size_t i = 0; i < COUNT_OF(bodies); i++)
		bodies[i] = fuzz_buffer();
	REQUIRE(nghttp2_hd_inflate_new(&inflater) == 0);
	for (struct reader frames = reader_of(bytes); frames.rest.length;) {
		uint64_t length = reader_number(&frames, 3), type = reader_number(&frames, 1);
		uint64_t flags = reader_number(&frames, 1), stream = reader_number(&frames, 4) / 2;
		struct slice payload = reader_bytes(&frames, length);
		if (frames.failed)
			break;
		if (type == NGHTTP2_HEADERS || type == NGHTTP2_CONTINUATION)
			unpack_fields(inflater, payload, flags & NGHTTP2_FLAG_END_HEADERS, fields);
		if (type == NGHTTP2_DATA && stream < COUNT_OF(bodies))
			buffer_add(bodies[stream], payload);
	}
	nghttp2_hd_inflate_del(inflater);
	for (size_t i = 0; i < COUNT_OF(bodies); i++)
		shows = shows || secret_shows(buffer_slice(bodies[i]));
	return shows || secret_shows(buffer_slice(fields));
}

bool peer_has_secret(const struct peer *peer)
{
	struct slice heard = buffer_slice(peer->heard), inside = slice_skip(heard, peer->tls_start);

	return secret_shows(heard) ||
	       (peer->speaks_http2 ? frames_have_secret(inside) : answers_have_secret(inside));
}
