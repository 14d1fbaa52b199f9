/* Splits text into words, and checks their characters. */
#pragma once

#include "base/slice.h"

/* Takes the first word, which ends at a space or a tab, and drops the blanks around it. */
struct slice word_take(struct slice *rest);

/* Whether the text has only ASCII letters, digits and the characters in `others`. */
bool word_has_only(struct slice text, const char *others);
