/* Drives an inspector as the worker does, for the fuzz targets of inspectors. */
#pragma once

#include "daemon/inspect/inspection.h"

/*
 * `input` is an HTTP/1 request with an unframed body. It goes to a.test unless it has a full URL.
 * Its acts must not depend on how the body is split, its record's detail must parse back, and a
 * refusal must have the length that it declares. Returns NULL unless an entry of this kind applies
 * to the request and could parse it.
 */
struct inspection *inspect_request(enum intent_kind kind, struct slice input);

/* Starts the inspection of a request, without reading any of its body. */
struct inspection *inspect_begin(enum intent_kind kind, struct slice head);

bool inspect_same_acts(const struct intent *a, const struct intent *b);
