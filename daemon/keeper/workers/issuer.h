/* Keeps a running daemon with the CA in its state folder. */
#pragma once

#include "base/error.h"

struct keeper;

/*
 * Rereads the CA. A change is recorded, and reaches the workers as one for workers_await(). A
 * private daemon goes on signing as it began, since its sandbox's trust was fixed then.
 */
MUST_USE bool issuer_refresh(struct keeper *keeper, const char *user, struct error *error);
