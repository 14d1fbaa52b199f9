/* The filters that scrub and swap a WebSocket's messages. They borrow all of their arguments. */
#pragma once

#include "broker/scrub/scrub.h"
#include "broker/swap/swap.h"

/* Masks the origin's messages, across their frames, and leaves every frame's header as it is. */
MUST_USE struct filter *websocket_scrub_new(const struct scanner *scanner, bool *found);

/*
 * Holds each of the client's text messages until it is whole, then checks it and swaps its
 * placeholders. It refuses to send a value that `scanner` could not find in the answers.
 */
MUST_USE struct filter *websocket_swap_new(const struct permit *permit,
                                           const struct secret_set *secret_set,
                                           const struct swap_plan *plan,
                                           const struct scanner *scanner);
