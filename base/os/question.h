/* Asks the user a question with the answer yes or no, at the terminal. */
#pragma once

#include "base/slice.h"

#include <stdio.h>

/* Whether the standard input and `screen` are terminals. */
bool question_can_ask(FILE *screen);

/*
 * Prints the question on `screen`, and reads one line. What was typed earlier is
 * discarded. An empty line means `usual`, and the end of the input means no.
 */
MUST_USE bool question_ask(FILE *screen, const char *question, bool usual);
