#include "broker/swap/basic.h"

#include "base/codec/encoding.h"

bool basic_decode(struct slice value, struct buffer *pair)
{
	const struct slice scheme = SLICE("Basic ");

	return slice_equal_caseless(slice_head(value, scheme.length), scheme) &&
	       base64_decode(pair, slice_trim(slice_skip(value, scheme.length)));
}

void basic_encode(struct buffer *value, struct slice pair)
{
	buffer_add(value, SLICE("Basic "));
	base64_encode(value, pair);
}
