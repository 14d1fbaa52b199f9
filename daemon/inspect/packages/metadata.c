#include "daemon/inspect/packages/metadata.h"

#include "base/memory.h"
#include "daemon/inspect/packages/metadata_html.h"
#include "daemon/inspect/packages/metadata_json.h"

#include <stdlib.h>

enum {
	STEP = 16 * 1024
};

struct metadata_filter {
	struct filter filter;
	struct metadata_visitor visitor;
	struct decoder *decoder; /* NULL if the body is not compressed */
	bool is_html;
	struct metadata_json json;
	struct metadata_html html;
};

static enum reason feed(struct filter *filter, struct slice data, struct buffer *out)
{
	struct metadata_filter *metadata = (struct metadata_filter *)filter;
	const struct metadata_visitor *visitor = &metadata->visitor;
	char storage[STEP];
	struct buffer decoded = buffer_fixed(storage, sizeof storage);
	struct slice piece = slice_head(data, STEP);
	enum decoder_result result = DECODER_NEEDS_INPUT;

	if (metadata->decoder) {
		result = decoder_read(metadata->decoder, &data, &decoded, STEP);
		piece = buffer_slice(&decoded);
	} else {
		data = slice_skip(data, STEP);
	}
	if (visitor->only_reads)
		out = NULL;
	if (result == DECODER_FAILED ||
	    !(metadata->is_html ? metadata_html_read(&metadata->html, piece, visitor, out)
	                        : metadata_json_read(&metadata->json, piece, visitor, out)))
		return REASON_ORIGIN_MALFORMED;
	filter->held = decoder_size(metadata->decoder) + metadata->json.held.capacity +
	               metadata->html.tag.capacity;
	return result == DECODER_HAS_MORE || data.length ? filter_pause(filter, data) : REASON_NONE;
}

static enum reason finish(struct filter *filter, struct buffer *out)
{
	struct metadata_filter *metadata = (struct metadata_filter *)filter;
	bool is_whole = metadata->is_html ? buffer_length(&metadata->html.tag) == 0
	                                  : json_reader_is_whole(&metadata->json.reader);

	(void)out;
	if (!is_whole || (metadata->decoder && !decoder_is_complete(metadata->decoder)))
		return REASON_ORIGIN_MALFORMED;
	metadata->visitor.keeps(metadata->visitor.context,
	                        &(struct metadata_entry){.kind = METADATA_END});
	return REASON_NONE;
}

static void free_filter(struct filter *filter)
{
	struct metadata_filter *metadata = (struct metadata_filter *)filter;

	decoder_free(metadata->decoder);
	metadata_json_release(&metadata->json);
	buffer_release(&metadata->html.tag);
	free(metadata);
}

struct filter *metadata_filter_new(enum metadata_format format, enum content_coding coding,
                                   struct metadata_visitor visitor)
{
	static const struct filter_kind kind = {feed, finish, free_filter};
	struct metadata_filter *metadata = NEW(struct metadata_filter);

	metadata->filter.kind = &kind;
	metadata->visitor = visitor;
	metadata->decoder = coding == CODING_NONE ? NULL : decoder_new(coding, DECODER_LENIENT);
	metadata->is_html = format == METADATA_PYPI_HTML;
	metadata->json.format = format;
	return &metadata->filter;
}
