/*
 * A byte buffer with a size limit. Bytes are added at the back and consumed from the front. An
 * addition that would exceed the limit sets `overflowed` and adds nothing, and neither does any
 * later addition. So a caller can add all its pieces and check once. Adding may move the bytes:
 * never add a slice of a buffer to the same buffer.
 */
#pragma once

#include "base/slice.h"

#include <stdarg.h>
#include <stdint.h>

struct buffer {
	char *data;
	size_t start, end, capacity;
	size_t limit;
	bool fixed;     /* `data` belongs to the caller */
	bool sensitive; /* wipe the memory before freeing it; a release clears this flag */
	bool overflowed;
};

/* A buffer that grows on the heap, up to `limit` bytes. Free it with buffer_release(). */
static inline struct buffer buffer_growing(size_t limit)
{
	return (struct buffer){.limit = limit};
}

/* A buffer that writes into the caller's array, and needs no release. */
static inline struct buffer buffer_fixed(void *storage, size_t size)
{
	return (struct buffer){.data = storage, .capacity = size, .limit = size, .fixed = true};
}

static inline size_t buffer_length(const struct buffer *buffer)
{
	return buffer->end - buffer->start;
}

/* Valid until the next addition or release. */
static inline struct slice buffer_slice(const struct buffer *buffer)
{
	if (!buffer->data)
		return (struct slice){0};
	return slice_make(buffer->data + buffer->start, buffer->end - buffer->start);
}

/* Empties the buffer and frees its memory. It can be used again. */
void buffer_release(struct buffer *buffer);

/* Drops up to `count` bytes from the front. They stay in place until the next addition. */
void buffer_consume(struct buffer *buffer, size_t count);

/* Keeps only the first `length` bytes. */
void buffer_truncate(struct buffer *buffer, size_t length);

/* Returns room for `count` more bytes, or NULL past the limit. Commit the bytes after writing. */
MUST_USE char *buffer_reserve(struct buffer *buffer, size_t count);
void buffer_commit(struct buffer *buffer, size_t count);

static inline void buffer_add(struct buffer *buffer, struct slice bytes)
{
	if (bytes.length == 0)
		return;
	/* The capacity is never above the limit. */
	bool fits = !buffer->overflowed && bytes.length <= buffer->capacity - buffer->end;
	char *room = fits ? buffer->data + buffer->end : buffer_reserve(buffer, bytes.length);
	if (room) {
		memcpy(room, bytes.data, bytes.length);
		buffer->end += bytes.length;
	}
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, slice_of(text));
}

static inline void buffer_add_byte(struct buffer *buffer, char byte)
{
	buffer_add(buffer, slice_make(&byte, 1));
}

void buffer_add_decimal(struct buffer *buffer, uint64_t number);
void buffer_format(struct buffer *buffer, const char *format, ...) PRINTF(2, 3);
void buffer_format_list(struct buffer *buffer, const char *format, va_list arguments) PRINTF(2, 0);

/*
 * These write what reader_number() and reader_counted() read. A number or length that does not fit
 * in `width` bytes sets `overflowed`.
 */
void buffer_add_number(struct buffer *buffer, uint64_t number, size_t width);
void buffer_add_counted(struct buffer *buffer, struct slice bytes, size_t width);

/* Returns the contents as a C string, or "" after an overflow. Valid as long as buffer_slice(). */
const char *buffer_text(struct buffer *buffer);
