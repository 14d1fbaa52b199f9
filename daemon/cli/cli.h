/* The entry point of the command line. */
#pragma once

/* Runs the command that the NULL-terminated `words` name, and returns the exit status. */
int cli_run(const char *const *words);
