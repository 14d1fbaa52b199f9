/* Reads a secret's `from` key, which says where its value comes from. No error quotes the key's
 * value, because someone may have written the secret itself there. */
#pragma once

#include "policy/file/loader.h"

/* `into` is a struct secret_spec. */
value_reader read_secret_source;

/* The sources in endpoints.c. `into` is a struct fetch_spec. */
value_reader read_vault, read_oauth, read_github_app, read_google;

/* Reads the variable or file that holds another source's credential. */
MUST_USE bool sources_read_input(struct loader *loader, const struct node *value,
                                 struct source_spec *input);

/* These read a command, whose error shows `example`, and a JSON pointer. */
MUST_USE bool sources_read_command(struct loader *loader, const struct node *value,
                                   const char *example, struct word_list *command);
MUST_USE bool sources_read_pointer(struct loader *loader, const struct node *value,
                                   const char **pointer);

/* Builds the source {command: ..., json: ...}. It borrows both; `pointer` may be NULL. */
struct source_spec sources_make_command(struct loader *loader, struct word_list command,
                                        const char *pointer);
