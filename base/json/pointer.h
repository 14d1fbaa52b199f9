/* Finds a value in JSON text without building a tree, so that the text around it stays as it is. */
#pragma once

#include "base/json/reader.h"

enum json_search {
	JSON_ABSENT,
	JSON_FOUND,
	JSON_SIMILAR, /* found under a key in another letter case, as some origins read keys */
	JSON_REPEATED,
	JSON_INVALID,
	JSON_TOO_DEEP
};

/*
 * Checks all of `text` (RFC 8259), and sets `value` to what `pointer` names. A string keeps its
 * quotes. Keys are compared after their escapes are decoded.
 */
MUST_USE enum json_search json_scan(struct slice text, struct slice pointer, struct slice *value);

/* json_scan() in bounded steps. The scanner lives in `arena`, and borrows both slices. */
struct json_scanner *json_scanner_new(struct slice text, struct slice pointer, struct arena *arena);
MUST_USE bool json_scanner_step(struct json_scanner *scanner); /* true if steps are left */
MUST_USE enum json_search json_scanner_result(const struct json_scanner *scanner,
                                              struct slice *value);

typedef void json_visitor(struct slice value, void *context);

/*
 * Like json_scan(), but a "*" in the pointer stands for any key or index, and each matching value
 * is visited. Values are visited as they are read, so the text may still turn out to be invalid.
 */
MUST_USE enum json_search json_scan_each(struct slice text, struct slice pointer,
                                         json_visitor *visit, void *context);
