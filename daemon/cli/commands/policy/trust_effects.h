/* Says in words what a project's .keymoat.yaml does, for `keymoat trust`. */
#pragma once

#include "policy/file/document.h"
#include "policy/policy.h"

/* Returns one line for each item of each key. Every value in the file is in some line. */
struct word_list trust_effects(const struct node *root, struct arena *arena);

/* Prints where each of the sandbox's secrets may go. */
void trust_print_secrets(const struct sandbox *sandbox);
