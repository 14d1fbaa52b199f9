#include "daemon/inspect/git/git_pack.h"

#include "base/memory.h"
#include "base/reader.h"
#include "base/text/number.h"

#include <stdlib.h>

#define ZLIB_CONST
#include <zlib.h>

enum {
	PIECE_MAX = 4096,
	STEP_WORK = 16 * 1024, /* counted in bytes read and written */
	CALL_WORK = 32,        /* for each piece, however short */
	LENGTH_SIZE = 4,
	HEADER_SIZE = 8, /* the version and the count of objects */
	SHA1_SIZE = 20,
	SHA256_SIZE = 32,
	CONTINUES = 0x80, /* in each byte of a number but its last */
	COPIES = 0x80,    /* in a delta's instruction */
	OFFSET_DELTA = 6,
	REFERENCE_DELTA = 7,
};

enum stage {
	STAGE_LENGTH, /* of a line, or else "PACK" */
	STAGE_LINE,
	STAGE_HEADER,
	STAGE_TYPE,
	STAGE_SIZE,
	STAGE_BASE_OFFSET,
	STAGE_BASE_NAME,
	STAGE_CONTENT,
	STAGE_TRAILER,
	STAGE_FAILED,
};

struct delta {
	unsigned sizes_left;
	size_t to_skip, to_insert;
};

struct git_pack {
	enum stage stage;
	char word[HEADER_SIZE];
	size_t word_length;
	size_t left; /* of a line, or of a base's name */
	bool in_capabilities;
	size_t format_matched; /* how much of `sha256_format` the capabilities have shown */
	uint64_t objects_left;
	unsigned type;
	struct delta delta;
	bool has_output; /* zlib may have more to give without more input */
	z_stream zlib;
};

static const struct slice sha256_format = SLICE_INIT("object-format=sha256");

struct git_pack *git_pack_new(void)
{
	struct git_pack *pack = NEW(struct git_pack);

	memory_require(inflateInit(&pack->zlib) == Z_OK ? pack : NULL);
	return pack;
}

void git_pack_free(struct git_pack *pack)
{
	if (pack)
		inflateEnd(&pack->zlib);
	free(pack);
}

static struct slice take(struct slice *input, size_t count)
{
	struct slice taken = slice_head(*input, count);

	*input = slice_skip(*input, count);
	return taken;
}

static uint8_t take_byte(struct slice *input)
{
	return (uint8_t)take(input, 1).data[0];
}

/* Whether `word` now has `size` bytes. */
static bool gather(struct git_pack *pack, struct slice *input, size_t size)
{
	pack->word[pack->word_length++] = (char)take_byte(input);
	pack->word_length %= size;
	return pack->word_length == 0;
}

static enum stage read_length(struct git_pack *pack, struct buffer *out)
{
	size_t length = 0;

	buffer_add_byte(out, '\n');
	if (slice_equal(slice_make(pack->word, LENGTH_SIZE), SLICE("PACK")))
		return STAGE_HEADER;
	for (size_t i = 0; i < LENGTH_SIZE; i++) {
		int digit = number_digit(pack->word[i]);
		if (digit < 0)
			return STAGE_FAILED;
		length = length * 16 + (size_t)digit;
	}
	if (length <= LENGTH_SIZE)
		return STAGE_LENGTH;
	pack->left = length - LENGTH_SIZE;
	pack->in_capabilities = false;
	return STAGE_LINE;
}

/* The capabilities follow a NUL, and say how long the name of an object is. */
static enum stage read_line(struct git_pack *pack, struct slice *input, struct buffer *out)
{
	struct slice text = take(input, size_min(pack->left, PIECE_MAX));

	for (size_t i = 0; i < text.length && pack->format_matched < sha256_format.length; i++) {
		bool matches = text.data[i] == sha256_format.data[pack->format_matched];
		pack->format_matched = pack->in_capabilities && matches ? pack->format_matched + 1 : 0;
		pack->in_capabilities |= text.data[i] == '\0';
	}
	buffer_add(out, text);
	pack->left -= text.length;
	return pack->left ? STAGE_LINE : STAGE_LENGTH;
}

static enum stage next_object(struct git_pack *pack)
{
	return pack->objects_left-- ? STAGE_TYPE : STAGE_TRAILER;
}

static enum stage read_header(struct git_pack *pack)
{
	struct reader header = reader_of(slice_make(pack->word, HEADER_SIZE));
	uint64_t version = reader_number(&header, 4);

	pack->objects_left = reader_number(&header, 4);
	return version == 2 || version == 3 ? next_object(pack) : STAGE_FAILED;
}

/* The size itself is not needed, since zlib's stream marks its own end. */
static enum stage read_size(struct git_pack *pack, uint8_t byte)
{
	if (byte & CONTINUES)
		return STAGE_SIZE;
	pack->delta = (struct delta){.sizes_left = 2};
	pack->left = pack->format_matched == sha256_format.length ? SHA256_SIZE : SHA1_SIZE;
	if (pack->type == OFFSET_DELTA)
		return STAGE_BASE_OFFSET;
	return pack->type == REFERENCE_DELTA ? STAGE_BASE_NAME : STAGE_CONTENT;
}

/* A long insertion takes several instructions, whose bytes must not divide it. */
static void add_insertions(struct delta *delta, struct slice data, struct buffer *out)
{
	while (data.length) {
		if (delta->to_insert) {
			struct slice inserted = take(&data, delta->to_insert);
			buffer_add(out, inserted);
			delta->to_insert -= inserted.length;
			continue;
		}

		uint8_t byte = take_byte(&data);
		if (delta->sizes_left) {
			delta->sizes_left -= !(byte & CONTINUES);
		} else if (delta->to_skip) {
			delta->to_skip--;
		} else if (byte & COPIES) {
			delta->to_skip = (size_t)__builtin_popcount(byte) - 1;
			buffer_add_byte(out, '\n');
		} else {
			delta->to_insert = byte;
		}
	}
}

static enum stage read_content(struct git_pack *pack, struct slice *input, struct buffer *out,
                               size_t *work)
{
	uint8_t room[PIECE_MAX];
	size_t offered = size_min(input->length, PIECE_MAX);

	pack->zlib.next_in = (const uint8_t *)input->data;
	pack->zlib.avail_in = (unsigned)offered;
	pack->zlib.next_out = room;
	pack->zlib.avail_out = sizeof room;

	int result = inflate(&pack->zlib, Z_NO_FLUSH);
	struct slice content = slice_make(room, sizeof room - pack->zlib.avail_out);
	take(input, offered - pack->zlib.avail_in);
	*work += content.length;
	if (pack->type >= OFFSET_DELTA)
		add_insertions(&pack->delta, content, out);
	else
		buffer_add(out, content);
	pack->has_output = result == Z_OK && content.length == sizeof room;
	if (result != Z_STREAM_END)
		return result == Z_OK || result == Z_BUF_ERROR ? STAGE_CONTENT : STAGE_FAILED;
	inflateReset(&pack->zlib);
	buffer_add_byte(out, '\n');
	return next_object(pack);
}

static enum stage read_piece(struct git_pack *pack, struct slice *input, struct buffer *out,
                             size_t *work)
{
	switch (pack->stage) {
	case STAGE_LENGTH:
		return gather(pack, input, LENGTH_SIZE) ? read_length(pack, out) : STAGE_LENGTH;
	case STAGE_LINE:
		return read_line(pack, input, out);
	case STAGE_HEADER:
		return gather(pack, input, HEADER_SIZE) ? read_header(pack) : STAGE_HEADER;
	case STAGE_TYPE:
		pack->type = (uint8_t)input->data[0] >> 4 & 7;
		return read_size(pack, take_byte(input));
	case STAGE_SIZE:
		return read_size(pack, take_byte(input));
	case STAGE_BASE_OFFSET:
		return take_byte(input) & CONTINUES ? STAGE_BASE_OFFSET : STAGE_CONTENT;
	case STAGE_BASE_NAME:
		pack->left -= take(input, pack->left).length;
		return pack->left ? STAGE_BASE_NAME : STAGE_CONTENT;
	case STAGE_CONTENT:
		return read_content(pack, input, out, work);
	default:
		buffer_add(out, take(input, PIECE_MAX));
		return STAGE_TRAILER;
	}
}

enum decoder_result git_pack_read(struct git_pack *pack, struct slice *input, struct buffer *out)
{
	for (size_t work = 0; pack->stage != STAGE_FAILED;) {
		size_t before = input->length;

		if (input->length == 0 && !pack->has_output)
			return DECODER_NEEDS_INPUT;
		if (work >= STEP_WORK)
			return DECODER_HAS_MORE;
		pack->stage = read_piece(pack, input, out, &work);
		work += CALL_WORK + before - input->length;
	}
	return DECODER_FAILED;
}
