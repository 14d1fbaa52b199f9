/* Reads and rewrites PyPI's metadata in HTML, for metadata.h. Each link is one file. */
#pragma once

#include "base/buffer.h"
#include "daemon/inspect/packages/metadata_entry.h"

/* The zero value is ready. Release `tag` at the end. */
struct metadata_html {
	struct buffer tag; /* the one that is being read, or empty */
	char quote;        /* that will end the present value, or NUL */
	bool follows_equals;
	bool is_dropping; /* up to the end of a link */
};

/* False if a tag is over METADATA_ENTRY_MAX. `out` may be NULL. */
MUST_USE bool metadata_html_read(struct metadata_html *html, struct slice input,
                                 const struct metadata_visitor *visitor, struct buffer *out);
