/*
 * Shell completion, for the scripts in contrib/completions.
 *
 * `keymoat --complete WORD...` takes the words up to the cursor, the last of which may be empty or
 * unfinished. It prints one choice per line, followed by a tab and a description if there is one.
 * The line ":files" or ":programs" tells the shell to complete those itself. For a last word such
 * as "--sandbox=c", the choices are for the text after the "=".
 */
#pragma once

#define COMPLETE_OPTION "--complete"

/* `words` ends with NULL. */
void complete_print(const char *const *words);
