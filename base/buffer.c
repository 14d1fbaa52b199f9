#include "base/buffer.h"

#include "base/block.h"
#include "base/memory.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	/* From this size on realloc() is worth trying, since it can often grow a block without a copy.
	 */
	RESIZED_MIN = 256 * 1024
};

static void free_storage(struct buffer *buffer)
{
	if (buffer->sensitive && buffer->data)
		explicit_bzero(buffer->data, buffer->capacity);
	if (!buffer->fixed)
		block_give(buffer->data, buffer->capacity);
}

void buffer_release(struct buffer *buffer)
{
	free_storage(buffer);
	*buffer =
		buffer->fixed ? buffer_fixed(buffer->data, buffer->limit) : buffer_growing(buffer->limit);
}

void buffer_consume(struct buffer *buffer, size_t count)
{
	buffer->start += size_min(count, buffer_length(buffer));
	if (buffer->start == buffer->end)
		buffer->start = buffer->end = 0;
}

void buffer_truncate(struct buffer *buffer, size_t length)
{
	buffer->end = buffer->start + size_min(length, buffer_length(buffer));
}

/* Moves the contents to the front of a block that holds `needed` bytes. */
static void make_room(struct buffer *buffer, size_t needed)
{
	struct slice kept = buffer_slice(buffer);
	char *data = buffer->data;
	size_t capacity = buffer->capacity;

	if (!data || needed > capacity) {
		capacity =
			size_min(block_round(needed > 2 * capacity ? needed : 2 * capacity), buffer->limit);
		if (buffer->capacity >= RESIZED_MIN && buffer->start == 0 && !buffer->sensitive) {
			buffer->data = memory_resize(data, capacity, 1);
			buffer->capacity = capacity;
			return;
		}
		data = block_take(capacity);
	}
	if (kept.data)
		memmove(data, kept.data, kept.length);
	if (data != buffer->data)
		free_storage(buffer);
	buffer->data = data;
	buffer->capacity = capacity;
	buffer->start = 0;
	buffer->end = kept.length;
}

char *buffer_reserve(struct buffer *buffer, size_t count)
{
	if (buffer->overflowed || count > buffer->limit - buffer_length(buffer)) {
		buffer->overflowed = true;
		return NULL;
	}
	if (!buffer->data || count > buffer->capacity - buffer->end)
		make_room(buffer, buffer_length(buffer) + count);
	return buffer->data + buffer->end;
}

void buffer_commit(struct buffer *buffer, size_t count)
{
	assert(count <= buffer->capacity - buffer->end);
	buffer->end += count;
}

void buffer_add_decimal(struct buffer *buffer, uint64_t number)
{
	char digits[sizeof "18446744073709551615"];
	size_t first = sizeof digits;

	do {
		digits[--first] = (char)('0' + number % 10);
		number /= 10;
	} while (number);
	buffer_add(buffer, slice_make(digits + first, sizeof digits - first));
}

void buffer_format_list(struct buffer *buffer, const char *format, va_list arguments)
{
	char *text;
	int length = vasprintf(&text, format, arguments);

	text = memory_require(length < 0 ? NULL : text);
	buffer_add(buffer, slice_make(text, (size_t)length));
	if (buffer->sensitive)
		explicit_bzero(text, (size_t)length);
	free(text);
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	buffer_format_list(buffer, format, arguments);
	va_end(arguments);
}

void buffer_add_number(struct buffer *buffer, uint64_t number, size_t width)
{
	assert(width <= sizeof number);
	if (width < sizeof number && number >> (8 * width))
		buffer->overflowed = true;
	while (width--)
		buffer_add_byte(buffer, (char)(number >> (8 * width)));
}

void buffer_add_counted(struct buffer *buffer, struct slice bytes, size_t width)
{
	buffer_add_number(buffer, bytes.length, width);
	buffer_add(buffer, bytes);
}

const char *buffer_text(struct buffer *buffer)
{
	char *end = buffer_reserve(buffer, 1);

	if (!end)
		return "";
	*end = '\0';
	return buffer->data + buffer->start;
}
