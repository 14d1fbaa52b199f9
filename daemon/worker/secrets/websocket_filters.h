/* What the broker does to a WebSocket's messages. All that is passed in is borrowed. */
#pragma once

#include "broker/scrub/scrub.h"
#include "broker/swap/swap.h"

/* Masks the origin's messages, across their frames, and leaves every frame's header as it is. */
MUST_USE struct filter *websocket_scrub_new(const struct scanner *scanner, bool *found);

/*
 * Holds each of the client's text messages until it is whole, and checks and swaps it. It sends no
 * value that `scanner`, which reads the answers, does not know.
 */
MUST_USE struct filter *websocket_swap_new(const struct permit *permit,
                                           const struct secret_set *secret_set,
                                           const struct swap_plan *plan,
                                           const struct scanner *scanner);
