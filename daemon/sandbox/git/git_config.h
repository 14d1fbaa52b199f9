/*
 * Reads, compares and writes git's configuration as lists of entries. The host's git does the
 * parsing, so that every file means here what it means there.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "policy/secrets/source.h"

enum {
	GIT_CONFIG_MAX = 2 * 1024 * 1024
};

/*
 * An entry is "section.name" or "section.subsection.name", and then a newline and the value if it
 * has one. Each list is allocated in `arena`. `git` is the program's path; with NULL, reading
 * fails.
 */

/* Reads the text of one file, without following its includes. */
MUST_USE bool git_config_parse(const char *git, struct slice text, struct arena *arena,
                               struct word_list *entries);

struct git_scopes {
	struct word_list user;       /* with the system's */
	struct word_list repository; /* a sandbox may have written these */
};

/* Reads the settings that apply in `folder`. */
MUST_USE bool git_config_read(const char *git, const char *folder, struct arena *arena,
                              struct git_scopes *scopes);

/* Returns the path, if the entry includes a file; or NULL. */
const char *git_config_get_include(const char *entry);

/* Returns the last value of a key in lower case, or NULL. */
const char *git_config_get(struct word_list entries, const char *key);

/*
 * Lists the keys whose values differ: each of their entries in `before` after a "-", and each of
 * their entries in `after` after a "+".
 */
struct word_list git_config_compare(struct word_list before, struct word_list after,
                                    struct arena *arena);

/* Applies such changes, except to the keys that no longer have the values that they had before. */
struct word_list git_config_apply(struct word_list entries, struct word_list changes,
                                  struct arena *arena);

/* Writes one entry, with its section's header. `value` may be NULL. */
void git_config_write(struct buffer *out, struct slice key, const char *value);

void git_config_write_all(struct buffer *out, struct word_list entries);
