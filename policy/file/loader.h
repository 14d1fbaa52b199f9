/*
 * What the readers of the file's sections share. A section is a table of keys, so a new key is one
 * row and one small function.
 */
#pragma once

#include "base/text/spelling.h"
#include "policy/file/document.h"
#include "policy/file/load.h"
#include "policy/file/overlay.h"

struct loader {
	struct policy *policy;
	struct arena *kept;   /* the policy's */
	struct arena scratch; /* gone when loading ends, with the document in it */
	struct policy_input *input;
	struct slice path; /* of the file that is being read */
	struct error *error;
	const char *key; /* whose value is being read */

	struct buffer listeners;   /* of struct listener_spec */
	struct table secrets;      /* by name */
	struct table rule_sets;    /* by use and node, so that an alias shares its anchor's set */
	struct table ports;        /* the first TCP listener on each */
	struct table checked_sets; /* pairs in which no tunnel hides anything */

	struct catalogue_entry *catalogue;
	bool names_services;         /* the file says where the user's are */
	struct buffer builtins_read; /* their texts, which count in the digest */
	struct table uses;           /* by text */
	struct table bound_secrets;  /* by secret and uses */
	struct secret_spec *secret_room;
};

/* Reads one value into the object that its section is filling. */
typedef bool value_reader(struct loader *loader, const struct node *value, void *into);

struct key {
	const char *name; /* NULL ends a table */
	value_reader *read;
};

/* Refuses any key that the table lacks, then reads those present in the table's order. */
MUST_USE bool loader_keys(struct loader *loader, const struct node *map, const struct key *keys,
                          void *into);

/* Reads each item of a list. One value is a list of one, and null a list of none. */
MUST_USE bool loader_each(struct loader *loader, const struct node *list, value_reader *read,
                          void *into);

/* How many times loader_each() will call. */
size_t loader_count(const struct node *list);

/* Each refuses a node of another kind. Null is an empty map, and no text. */
MUST_USE bool loader_expect_map(struct loader *loader, const struct node *node);
MUST_USE bool loader_expect_text(struct loader *loader, const struct node *node);

MUST_USE bool loader_number(struct loader *loader, const struct node *node, uint64_t least,
                            uint64_t most, uint64_t *number);
MUST_USE bool loader_duration(struct loader *loader, const struct node *node, int64_t *duration);
MUST_USE bool loader_network(struct loader *loader, const struct node *node,
                             struct network *network);

/* Makes `text` absolute. The result belongs to the policy. */
MUST_USE bool loader_path(struct loader *loader, const struct node *node, struct slice text,
                          const char **path);

/* Reads a list of rules. */
MUST_USE bool loader_rules(struct loader *loader, const struct node *list, enum rule_use use,
                           const struct rule_set **set);

/* "keymoat.yaml:31" or "--allow", which belongs to the policy. */
const char *loader_source(struct loader *loader, const struct node *node);

void loader_write_place(struct loader *loader, unsigned line);

/* Each yields false. The first puts the node's place in front of an error that is already set. */
#define loader_place(loader, node) (loader_write_place((loader), (node)->line), error_failed())
#define loader_fail(loader, node, ...)                                                             \
	(error_write((loader)->error, __VA_ARGS__), loader_place((loader), (node)))
#define loader_fail_unknown(loader, node, kind, spelling)                                          \
	(spelling_write_error((loader)->error, (kind), (spelling)), loader_place((loader), (node)))

/* The sections. `into` is the policy, but for read_listeners(): there it is the owner or NULL. */
value_reader read_version, read_audit, read_listeners, read_upstream, read_secrets, read_sandboxes;

/* Makes room for the file's secrets, which may be NULL, and for those that the overlay adds. */
void secrets_begin(struct loader *loader, const struct node *section);

/* Adds a secret that the file lacks, if the catalogue knows it. */
value_reader secrets_add_known;

bool secrets_is_variable(struct slice name);

/* Whether it is a variable's name, and none that a sandbox needs for its own settings. */
bool secrets_is_free_variable(struct slice name);
MUST_USE bool secrets_check_name(struct loader *loader, const struct node *name);

struct places secrets_default_places(void);
MUST_USE bool secrets_read_places(struct loader *loader, const struct node *list,
                                  struct places *places);

/* The overlay's items of one kind, or the first of them or NULL, as nodes on line 0. */
const struct node *overlay_list(struct loader *loader, enum overlay_kind kind);
const struct node *overlay_value(struct loader *loader, enum overlay_kind kind);

/* Makes the policy private, if it has an overlay. */
void overlay_finish(struct loader *loader);

/* Gives the policy what read_listeners() has gathered. */
void finish_listeners(struct loader *loader);

/* A `from`, into a struct secret_spec. */
value_reader read_secret_source;

/* Gives secrets the user's logins, once the sandboxes are known. */
MUST_USE bool defaults_apply(struct loader *loader);

/* Lists the policy's sources, once it has all its secrets. */
void finish_sources(struct loader *loader);
