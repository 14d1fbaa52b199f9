/* Writes the settings that git has in a sandbox, apart from those of each repository. */
#pragma once

#include "daemon/sandbox/git/repository.h"

/*
 * Adds the user's global ignore file, and keeps the masked and replaced files of the repository out
 * of commits. With `personal`, it also adds the user's name and email, and sends the SSH remotes of
 * known forges over HTTPS. Call it when the view has all of those files. It appends a variable to
 * `environment`, and fills in the repository's `named_paths`.
 */
void git_settings_add(struct layout *layout, struct repository *repository, bool personal,
                      struct buffer *environment);

/*
 * Links ~/.config/git/ignore to the copy of the global ignore file, for a git whose system file is
 * turned off. Call it in the sandbox, where a link that an earlier run left cannot lead to the
 * host.
 */
void git_settings_link_ignore_file(void);
