/*
 * Runs the host's git on the host's repository. Hooks and the file system monitor are off, since
 * the project's files, which a draft may have supplied, can provide them.
 */
#pragma once

#include "daemon/sandbox/git/repository.h"

#define GIT_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/*
 * `words` follow git's own options. `input` may be -1, and `output` may be NULL. The error has the
 * first line that git printed.
 */
MUST_USE bool host_git_run(const struct repository *repository, const char *const *words, int input,
                           struct buffer *output, struct error *error);

/* Returns the first line of the output, or NULL if git fails. */
const char *host_git_ask(const struct repository *repository, const char *const *words,
                         struct arena *arena);

/*
 * Lists the paths below `root`, relative to it, from which git takes hooks or configuration, and
 * the links that lead there. They need not exist.
 */
MUST_USE bool host_git_list_paths(const struct repository *repository, const char *root,
                                  struct arena *arena, struct word_list *paths,
                                  struct error *error);

/* Whether `path` is at or below one of those paths, or is a link on the way to one. */
bool host_git_reads(struct word_list paths, const char *path, bool is_link);
