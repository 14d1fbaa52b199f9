/*
 * Holds the CA that signs leaf certificates, and keeps it the same as the one in the state folder.
 */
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
 * Rereads the CA. A change is recorded and sent to the workers; see workers_await(). A private
 * daemon keeps signing with its first CA, because its sandbox trusts only what it was given at the
 * start.
 */
MUST_USE bool issuer_refresh(struct issuer *issuer, const char *user, struct error *error);
