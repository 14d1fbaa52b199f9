/* What the readers of `from` share. */
#pragma once

#include "policy/file/loader.h"

/* Each fills a struct fetch_spec. */
value_reader read_vault, read_oauth, read_github_app, read_google;

/* A variable or a file that another source needs. */
MUST_USE bool sources_read_input(struct loader *loader, const struct node *value,
                                 struct source_spec *input);

/* Each result belongs to the policy. A list has at least one word. */
MUST_USE bool sources_read_text(struct loader *loader, const struct node *value, const char **text);
MUST_USE bool sources_read_words(struct loader *loader, const struct node *list,
                                 struct word_list *words);
MUST_USE bool sources_read_command(struct loader *loader, const struct node *value,
                                   const char *example, struct word_list *command);
MUST_USE bool sources_read_pointer(struct loader *loader, const struct node *value,
                                   const char **pointer);

/* As {command: ..., json: ...} in the file. It borrows both; `pointer` may be NULL. */
struct source_spec sources_make_command(struct loader *loader, struct word_list command,
                                        const char *pointer);
