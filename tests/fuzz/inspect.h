/* Drives an inspector as the worker does, for the targets that have one. */
#pragma once

#include "daemon/inspect/inspection.h"

/*
 * `input` is an HTTP/1 request, to a.test unless it has a URL, with its body unframed. Its acts are
 * the same however the body arrives, its record's detail reads back, and a refusal of it keeps its
 * own length. Gives NULL unless an entry of this kind binds it and could read it.
 */
struct inspection *inspect_request(enum intent_kind kind, struct slice input);

/* A request whose acts the policy judges, with nothing read yet. */
struct inspection *inspect_begin(enum intent_kind kind, struct slice head);

bool inspect_same_acts(const struct intent *a, const struct intent *b);
