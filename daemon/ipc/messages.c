#include "daemon/ipc/messages.h"

void position_encode(struct buffer *out, const struct audit_position *position)
{
	buffer_add_number(out, position->lines, 8);
	buffer_add_number(out, position->bytes, 8);
	buffer_add(out, slice_make(position->chain, sizeof position->chain));
}

struct audit_position position_decode(struct reader *reader)
{
	struct audit_position position;

	position.lines = reader_number(reader, 8);
	position.bytes = reader_number(reader, 8);
	reader_copy(reader, position.chain, sizeof position.chain);
	return position;
}
