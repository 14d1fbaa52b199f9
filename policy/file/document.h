/* Parses a YAML file into a tree of bounded size, with its aliases and merges resolved. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum {
	DOCUMENT_DEPTH_MAX = 32,
	DOCUMENT_NODES_MAX = 1000000,
	DOCUMENT_WEIGHT_MAX = 256 * 1024 * 1024,
};

enum node_kind {
	NODE_NULL,
	NODE_TEXT,
	NODE_LIST,
	NODE_MAP
};

struct item {
	const struct node *key; /* only in a map, where keys are unique */
	const struct node *value;
};

/* A YAML alias becomes a pointer to its anchor's node. */
struct node {
	enum node_kind kind;
	unsigned line;
	struct slice text; /* NUL-ended, with no NUL inside */
	const struct item *items;
	size_t count;
	const char *path; /* of its file; NULL for a node that is from no file */

	bool is_merge;   /* an unquoted << */
	unsigned height; /* levels of lists and maps */
	size_t weight;   /* roughly its size in bytes with every alias expanded */
};

/*
 * The tree is in `arena`, and borrows `path`. An empty file gives a null node. An error starts
 * "PATH:LINE: ".
 */
MUST_USE const struct node *document_parse(struct slice text, const char *path, struct arena *arena,
                                           struct error *error);

/* Returns the value of a key, or NULL. */
const struct node *node_get(const struct node *map, const char *key);
