/* Turns the `forward` settings of a run's sandbox into rules. */
#pragma once

#include "policy/file/loader.h"

/* Makes a set with tcp://127.0.0.1:HOST_PORT for each forwarded port, or NULL if there is none. */
MUST_USE bool forward_make_rules(struct loader *loader, const struct settings *settings,
                                 const struct rule_set **set);
