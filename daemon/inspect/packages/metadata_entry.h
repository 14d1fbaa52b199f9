/* The entries of a package's metadata, and the visitor that is shown them. */
#pragma once

#include "base/slice.h"

enum {
	METADATA_ENTRY_MAX = 256 * 1024 /* of what is held; an npm version's description is not */
};

enum metadata_format {
	METADATA_NPM,       /* the full form or the short one */
	METADATA_PYPI_JSON, /* PEP 691 and PEP 700 */
	METADATA_PYPI_HTML, /* PEP 503 */
};

enum metadata_entry_kind {
	METADATA_OTHER,   /* never shown */
	METADATA_VERSION, /* `name` is a version */
	METADATA_TIME,    /* `name` is a version or a word such as "created", and `value` a time */
	METADATA_TAG,     /* `name` is a tag, and `value` a version, which the visitor may replace */
	METADATA_FILE,    /* `name` is a file's name, and `value` a time or empty */
	METADATA_END,     /* the document was whole */
};

struct metadata_entry {
	enum metadata_entry_kind kind;
	struct slice name, value; /* without escapes */
};

struct metadata_visitor {
	bool (*keeps)(void *context, struct metadata_entry *entry);
	void *context;
	bool only_reads; /* the filter has no output */
};
