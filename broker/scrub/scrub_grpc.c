/* The filter that masks secrets in a stream of gRPC messages. */
#include "base/memory.h"
#include "broker/scrub/scrub.h"

#include <stdlib.h>

/* Each message is preceded by a flag byte and a four-byte length. */
enum {
	PREFIX_SIZE = 5
};

struct grpc {
	struct filter filter;
	struct mask mask;
	size_t prefix_read;
	uint32_t left; /* bytes left in the message; within the prefix, the length read so far */
};

/* Advances through the framing. Returns how much of `data` is in the current prefix or message. */
static size_t follow(struct grpc *grpc, struct slice data)
{
	if (grpc->prefix_read < PREFIX_SIZE) {
		if (grpc->prefix_read++ > 0)
			grpc->left = grpc->left << 8 | (uint8_t)data.data[0];
		return 1;
	}
	size_t count = size_min(data.length, grpc->left);
	grpc->left -= (uint32_t)count;
	return count;
}

static enum reason feed(struct filter *filter, struct slice data, struct buffer *out)
{
	struct grpc *grpc = (struct grpc *)filter;

	while (data.length) {
		size_t count = follow(grpc, data);
		mask_feed(&grpc->mask, slice_head(data, count), out);
		data = slice_skip(data, count);
		if (grpc->prefix_read == PREFIX_SIZE && grpc->left == 0) {
			mask_finish(&grpc->mask, out);
			grpc->prefix_read = 0;
		}
	}
	return REASON_NONE;
}

static enum reason finish(struct filter *filter, struct buffer *out)
{
	mask_finish(&((struct grpc *)filter)->mask, out);
	return REASON_NONE;
}

static void release(struct filter *filter)
{
	finish(filter, NULL);
	free(filter);
}

struct filter *scrub_grpc_new(const struct scanner *scanner, bool *found)
{
	static const struct filter_kind kind = {feed, finish, release};
	struct grpc *grpc = NEW(struct grpc);

	grpc->filter.kind = &kind;
	grpc->mask = (struct mask){.scanner = scanner, .found = found};
	return &grpc->filter;
}
