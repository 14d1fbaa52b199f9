#include "daemon/inspect/git/pkt_line.h"

#include "base/text/number.h"

enum {
	LENGTH_WIDTH = 4,
	LINE_MAX_LENGTH = 65520,
	BAND_PIECE_MAX = 995, /* the limit of side-band, which is lower than side-band-64k's */
};

enum progress pkt_line_take(struct slice *rest, struct pkt_line *line)
{
	uint64_t length;

	if (rest->length < LENGTH_WIDTH)
		return PARSE_INCOMPLETE;
	if (!number_parse_hex(slice_head(*rest, LENGTH_WIDTH), LINE_MAX_LENGTH, &length) ||
	    (length && length <= LENGTH_WIDTH))
		return PARSE_INVALID;
	if (rest->length < length)
		return PARSE_INCOMPLETE;
	*line = (struct pkt_line){length == 0, slice_skip(slice_head(*rest, length), LENGTH_WIDTH)};
	*rest = slice_skip(*rest, length ? length : LENGTH_WIDTH);
	return PARSE_DONE;
}

void pkt_line_add(struct buffer *out, struct slice text)
{
	buffer_format(out, "%04zx", LENGTH_WIDTH + text.length);
	buffer_add(out, text);
}

void pkt_line_add_band(struct buffer *out, char band, struct slice bytes)
{
	for (; bytes.length; bytes = slice_skip(bytes, BAND_PIECE_MAX)) {
		struct slice piece = slice_head(bytes, BAND_PIECE_MAX);
		buffer_format(out, "%04zx%c", LENGTH_WIDTH + 1 + piece.length, band);
		buffer_add(out, piece);
	}
}
