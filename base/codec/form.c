#include "base/codec/form.h"

#include "base/codec/encoding.h"

struct slice form_decode(struct slice text, struct buffer *room)
{
	struct slice word;

	if (!slice_has(text, '%') && !slice_has(text, '+'))
		return text;
	*room = buffer_growing(text.length);
	while (slice_cut(&text, '+', &word)) {
		percent_decode(room, word);
		buffer_add_byte(room, ' ');
	}
	percent_decode(room, word);
	return buffer_slice(room);
}
