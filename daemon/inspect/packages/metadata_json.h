/* Reads and rewrites metadata in JSON, for metadata.h. White space between tokens is dropped. */
#pragma once

#include "base/json/reader.h"
#include "daemon/inspect/packages/metadata_entry.h"

/* Set `format`, and zero the rest. */
struct metadata_json {
	enum metadata_format format;

	/* Private. */
	struct json_reader reader;
	bool is_in_token, needs_comma;
	enum metadata_entry_kind section; /* of the entries in the root's present member */
	bool has_kept;                    /* an entry of this section */
	enum {
		ENTRY_NONE,
		ENTRY_HELD,
		ENTRY_KEPT,
		ENTRY_DROPPED
	} state;
	struct buffer held;
	struct buffer key, name, value; /* as they were sent */
};

/* False if the document is invalid, or an entry is over METADATA_ENTRY_MAX. `out` may be NULL. */
MUST_USE bool metadata_json_read(struct metadata_json *json, struct slice input,
                                 const struct metadata_visitor *visitor, struct buffer *out);

void metadata_json_release(struct metadata_json *json);
