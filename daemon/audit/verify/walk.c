#include "daemon/audit/verify/walk.h"

#include "base/codec/encoding.h"

#include <inttypes.h>

enum {
	LINK_BYTES = 8,
	LINK_LENGTH = sizeof ",\"link\":\"0123456789abcdef\"}" - 1,
};

struct walk walk_start(const char *path, uint64_t size)
{
	struct walk walk = {audit_lines_of(path, size), audit_chain_start(&(struct audit_position){0}),
	                    buffer_growing(SIZE_MAX)};

	walk.lines.chunk_size = SIZE_MAX;
	return walk;
}

void walk_release(struct walk *walk)
{
	audit_lines_release(&walk->lines);
	audit_chain_release(&walk->chain);
	buffer_release(&walk->scratch);
}

/* Recomputes the line's link as the writer would. The chain advances only if the link matches. */
static bool extend(struct walk *walk, struct slice line)
{
	struct audit_position before = walk->chain.position;

	if (line.length <= LINK_LENGTH)
		return false;
	buffer_truncate(&walk->scratch, 0);
	buffer_add(&walk->scratch, slice_head(line, line.length - LINK_LENGTH));
	audit_chain_end_line(&walk->chain, &walk->scratch, 0);
	if (slice_starts_with(buffer_slice(&walk->scratch), line))
		return true;
	walk->chain.position = before;
	return false;
}

enum walk_step walk_next(struct walk *walk, struct slice *line)
{
	if (!audit_lines_next(&walk->lines, line))
		return WALK_ENDS;
	return extend(walk, *line) ? WALK_FITS : WALK_BREAKS;
}

/* What was found after the break in a chain. Lines count from 1, and 0 means not found. */
struct remains {
	uint64_t displaced; /* the line that belongs at the break */
	uint64_t sealed;    /* the line that the newest seal ends with */
	uint64_t last;
};

static struct remains search(struct walk *walk, const struct audit_position *sealed)
{
	struct remains remains = {.last = walk->chain.position.lines};
	char storage[LINK_LENGTH];
	struct buffer link = buffer_fixed(storage, sizeof storage);

	hex_encode(&link, slice_make(sealed->chain, LINK_BYTES));
	buffer_add_text(&link, "\"}");
	walk->lines.offset = walk->chain.position.bytes;
	for (struct slice line; audit_lines_next(&walk->lines, &line);) {
		remains.last++;
		if (!remains.displaced && extend(walk, line))
			remains.displaced = remains.last;
		if (slice_ends_with(line, buffer_slice(&link)))
			remains.sealed = remains.last;
	}
	return remains;
}

enum verify_kind walk_explain(struct walk *walk, const struct audit_position *sealed,
                              struct buffer *message)
{
	bool is_sealed = sealed->lines > walk->chain.position.lines;
	struct remains remains = search(walk, sealed);
	uint64_t count = remains.sealed ? remains.sealed : remains.last;

	if (remains.displaced) {
		buffer_format(message, "the record that belongs here is on line %" PRIu64,
		              remains.displaced);
		return is_sealed && count > sealed->lines ? VERIFY_INSERTED : VERIFY_REORDERED;
	}
	if (is_sealed && count < sealed->lines) {
		buffer_format(message,
		              "the record that belongs here is gone, and the file is %" PRIu64 " short",
		              sealed->lines - count);
		return VERIFY_REMOVED;
	}
	buffer_add_text(message, is_sealed ? "this is not the record that was written"
	                                   : "this record was changed, or one before it removed");
	return VERIFY_EDITED;
}
