#include "base/text/word.h"

struct slice word_take(struct slice *rest)
{
	*rest = slice_trim(*rest);

	size_t length = size_min(slice_find(*rest, SLICE(" ")), slice_find(*rest, SLICE("\t")));
	struct slice word = slice_head(*rest, length);
	*rest = slice_trim(slice_skip(*rest, length));
	return word;
}

bool word_has_only(struct slice text, const char *others)
{
	for (size_t i = 0; i < text.length; i++)
		if (!ascii_is_letter(text.data[i]) && !ascii_is_digit(text.data[i]) &&
		    !slice_has(slice_of(others), text.data[i]))
			return false;
	return true;
}
