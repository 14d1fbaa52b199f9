/*
 * The settings `dotenv`, `reveal` and `hide`: shows a project's files with placeholders for their
 * secrets. Call these functions in the order listed.
 */
#pragma once

#include "daemon/cli/commands/run/run_state.h"

/* Reads the files, and loads the run's policy again with the secrets that it brokers. May ask. */
MUST_USE bool run_dotenv_load(struct run *run, struct error *error);

/* Replaces or masks the files, and says what the user should know. The placeholders are known. */
MUST_USE bool run_dotenv_layout(struct run *run, struct error *error);

/* Adds the text of git's configuration to `out`, with placeholders if the run redacts any file. */
void run_dotenv_redact_git(const struct run *run, struct slice text, struct buffer *out);

/* Adds a line to `out` for each placeholder in the files that the sandbox sees. */
void run_dotenv_list_placeholders(const struct run *run, struct buffer *out);

void run_dotenv_release(struct run *run);
