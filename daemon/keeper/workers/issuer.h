/* Keeps a running daemon with the CA in its state folder. */
#pragma once

#include "certs/leaf.h"
#include "daemon/keeper/audit/audit_signer.h"
#include "daemon/keeper/runtime.h"
#include "daemon/keeper/workers/workers.h"

struct issuer {
	const struct runtime *runtime;
	struct audit_signer *audit_signer;
	struct workers *workers;

	struct leaf_mint *mint;
};

/*
 * Rereads the CA. A change is recorded, and reaches the workers as one for workers_await(). A
 * private daemon goes on signing as it began, since its sandbox's trust was fixed then.
 */
MUST_USE bool issuer_refresh(struct issuer *issuer, const char *user, struct error *error);
