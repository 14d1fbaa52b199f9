/*
 * A fast first pass for shapes.h. A candidate is the start of a word of at least 20 letters,
 * digits, hyphens and underscores, or the "-B" of "-----BEGIN".
 */
#pragma once

#include "base/slice.h"

enum {
	CANDIDATE_LENGTH_MIN = 20
};

typedef void candidate_visitor(void *context, size_t at);

/* Visits each candidate in [`from`, `to`). `from` may be visited though a word starts before it. */
void candidates_visit(struct slice text, size_t from, size_t to, candidate_visitor *visit,
                      void *context);
