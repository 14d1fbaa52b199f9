/*
 * The state of a load, and the helpers that read YAML values. Each section of the file has a table
 * of keys, so a new key is one row and one small function.
 */
#pragma once

#include "base/text/spelling.h"
#include "policy/file/document.h"
#include "policy/file/input.h"
#include "policy/find/find.h"
#include "policy/policy.h"

struct loader {
	struct policy *policy;
	struct arena *kept;   /* the policy's arena, for everything that outlasts loading */
	struct arena scratch; /* holds the document; freed when loading ends */
	struct policy_input *input;
	struct slice path; /* of the file that is being read */
	struct error *error;
	const char *key; /* the key whose value is being read */

	error_callback *report; /* if it is set, loading goes on after an error: see loader_recover() */
	void *report_context;
	bool has_failed;  /* an error was reported */
	bool is_reported; /* the failure that is being returned was reported */

	const struct node *includes; /* the value of `include`, or NULL */
	const struct node *project;  /* the root of the project's file, or NULL */
	const struct node *tools;    /* the value of the top-level `tools`, or NULL */

	struct buffer listeners;   /* of struct listener_spec */
	struct table secrets;      /* by name */
	struct table rule_sets;    /* by use and node, so that an alias shares its anchor's set */
	struct table ports;        /* the first TCP listener on each port */
	struct table checked_sets; /* pairs of rule sets that tunnels_check() has passed */
	struct table rule_indexes; /* for rule_index_of() */

	struct catalogue_entry *catalogue;
	struct buffer builtins_read; /* the texts of the built-in services read, for the digest */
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

/*
 * Call it after a failure that leaves the loader fit to read on. If the caller of the load wants
 * every error, this reports the present one and returns true. The load then fails at its end.
 */
MUST_USE bool loader_recover(struct loader *loader);

/* Refuses any key that is not in the table, then reads the map's keys in the table's order. */
MUST_USE bool loader_keys(struct loader *loader, const struct node *map, const struct key *keys,
                          void *into);

/*
 * Calls `read` on each item of a list. A single value counts as a list of one, and null as empty.
 */
MUST_USE bool loader_each(struct loader *loader, const struct node *list, value_reader *read,
                          void *into);

/* Returns the number of items that loader_each() would read. */
size_t loader_count(const struct node *list);

/* These fail on a node of another kind. Null counts as an empty map, but not as text. */
MUST_USE bool loader_expect_map(struct loader *loader, const struct node *node);
MUST_USE bool loader_expect_text(struct loader *loader, const struct node *node);

/* Returns a copy of the node's text, which belongs to the policy. */
static inline const char *loader_keep(struct loader *loader, const struct node *node)
{
	return arena_copy(loader->kept, node->text).data;
}

/* These read one value each. Neither a text nor a list of words may be empty. */
MUST_USE bool loader_text(struct loader *loader, const struct node *value, const char **text);
MUST_USE bool loader_words(struct loader *loader, const struct node *list, struct word_list *words);
MUST_USE bool loader_boolean(struct loader *loader, const struct node *value, bool *is_on);
MUST_USE bool loader_number(struct loader *loader, const struct node *node, uint64_t least,
                            uint64_t most, uint64_t *number);
MUST_USE bool loader_duration(struct loader *loader, const struct node *node, int64_t *duration);
MUST_USE bool loader_network(struct loader *loader, const struct node *node,
                             struct network *network);

/* Adds a name or a pattern to `names`. An error calls it `noun`. */
MUST_USE bool loader_name_pattern(struct loader *loader, const struct node *node, const char *noun,
                                  struct names *names);

/* Makes `text` an absolute path, relative to the folder of the node's file. The policy owns the
 * result. */
MUST_USE bool loader_path(struct loader *loader, const struct node *node, struct slice text,
                          const char **path);

/* Reads a list of rules. */
MUST_USE bool loader_rules(struct loader *loader, const struct node *list, enum rule_use use,
                           const struct rule_set **set);

/* Returns where the node is written, such as "keymoat.yaml:31" or "--allow". The policy owns it. */
const char *loader_source(struct loader *loader, const struct node *node);

void loader_write_place(struct loader *loader, const struct node *node);

/*
 * These evaluate to false. loader_place() puts the node's file and line in front of an error that
 * is already set. The others set the error first.
 */
#define loader_place(loader, node) (loader_write_place((loader), (node)), error_failed())
#define loader_fail(loader, node, ...)                                                             \
	(error_write((loader)->error, __VA_ARGS__), loader_place((loader), (node)))
#define loader_fail_unknown(loader, node, kind, spelling)                                          \
	(spelling_write_error((loader)->error, (kind), (spelling)), loader_place((loader), (node)))

/* Checks the `version` key of the configuration or of a service file. */
value_reader read_version;

/* Adds to `findings` what this machine has of one kind. */
typedef bool finder(struct loader *loader, enum finding_kind kind, struct buffer *findings);

/*
 * Sets `*findings` to the input's findings of every kind. First it calls `find`, unless this kind
 * was already searched for or the input came from another process.
 */
MUST_USE bool loader_findings(struct loader *loader, enum finding_kind kind, finder *find,
                              struct slice *findings);
