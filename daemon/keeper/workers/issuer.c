#include "daemon/keeper/workers/issuer.h"

#include "base/os/file.h"
#include "certs/authority.h"

bool issuer_refresh(struct issuer *issuer, const char *user, struct error *error)
{
	SCOPED(buffer_release) struct buffer before = buffer_growing(STATE_FILE_MAX);
	SCOPED(buffer_release) struct buffer after = buffer_growing(STATE_FILE_MAX);
	struct state *state = issuer->runtime->state;
	SCOPED(fd_close) int lock = state_lock(state->path, error);

	authority_describe(&before, state->authority);
	if (lock < 0 || !state_reread_authority(state, error))
		return false;
	if (issuer->runtime->is_private)
		return true;
	if (!leaf_mint_signs_with(issuer->mint, state->authority)) {
		if (!leaf_mint_set_authority(issuer->mint, state->authority, error))
			return false;
		workers_announce(issuer->workers, &(struct packet){.type = TO_WORKER_FORGET_LEAVES});
	}
	authority_describe(&after, state->authority);
	if (!slice_equal(buffer_slice(&before), buffer_slice(&after)))
		audit_signer_record(
			issuer->audit_signer, issuer->runtime->snapshot->policy,
			(struct admin_action){.name = "ca", .user = user, .detail = buffer_slice(&after)});
	return true;
}
