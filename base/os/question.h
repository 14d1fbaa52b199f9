/* Asks the user a question with the answer yes or no, at the terminal. */
#pragma once

#include "base/slice.h"

/* Whether the standard input and the standard error are terminals. */
bool question_can_ask(void);

/*
 * Prints the question on the standard error, and reads one line. What was typed earlier is
 * discarded. An empty line means `usual`, and the end of the input means no.
 */
MUST_USE bool question_ask(const char *question, bool usual);
