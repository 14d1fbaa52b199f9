/* Each format that the decoder reads, from its usual encoder. Link `encoders`. */
#pragma once

#include "base/arena.h"
#include "base/codec/decoder.h"

#include <brotli/encode.h>
#include <check.h>
#include <zstd.h>

#define ZLIB_CONST
#include <zlib.h>

enum {
	FORMAT_GZIP,
	FORMAT_ZLIB,
	FORMAT_RAW_DEFLATE,
	FORMAT_ZSTD,
	FORMAT_BROTLI,
	FORMAT_COUNT
};

static inline const char *format_coding_name(int format)
{
	static const char *const names[] = {"gzip", "deflate", "deflate", "zstd", "br"};

	return names[format];
}

static inline enum content_coding format_coding(int format)
{
	return coding_named(slice_of(format_coding_name(format)));
}

static inline struct slice compressed(struct arena *arena, int format, struct slice text)
{
	static const int window_bits[] = {MAX_WBITS + 16, MAX_WBITS, -MAX_WBITS};
	size_t size = text.length + text.length / 8 + 128;
	uint8_t *room = arena_new(arena, size, 1);

	if (format == FORMAT_ZSTD) {
		size = ZSTD_compress(room, size, text.data, text.length, 3);
		ck_assert(!ZSTD_isError(size));
	} else if (format == FORMAT_BROTLI) {
		ck_assert(BrotliEncoderCompress(5, BROTLI_DEFAULT_WINDOW, BROTLI_MODE_GENERIC, text.length,
		                                (const uint8_t *)text.data, &size, room));
	} else {
		z_stream stream = {.next_in = (const Bytef *)text.data,
		                   .avail_in = (uInt)text.length,
		                   .next_out = room,
		                   .avail_out = (uInt)size};
		ck_assert_int_eq(deflateInit2(&stream, 6, Z_DEFLATED, window_bits[format], 8, 0), Z_OK);
		ck_assert_int_eq(deflate(&stream, Z_FINISH), Z_STREAM_END);
		deflateEnd(&stream);
		size = stream.total_out;
	}
	return slice_make(room, size);
}
