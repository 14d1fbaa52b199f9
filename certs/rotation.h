/*
 * Replaces the CA in a state folder, in steps that each take effect with one atomic change of a
 * file. ca.pem lists the trusted CAs, the old one first. The CA whose key is in ca.key signs.
 */
#pragma once

#include "certs/state.h"

enum rotation_step {
	ROTATION_BEGIN,  /* trust a new CA too, whose key waits in STATE_NEXT_KEY_FILE */
	ROTATION_SWITCH, /* sign with the new CA, and destroy the old key */
	ROTATION_FINISH, /* stop trusting the old CA */
	ROTATION_CANCEL, /* drop the new CA; possible only before the switch */
};

enum rotation_stage {
	ROTATION_NONE,
	ROTATION_BEGUN,
	ROTATION_SWITCHED,
};

enum rotation_stage rotation_stage_of(const struct authority *authority);

/* Fails if the CA's files are symbolic links, or belong to another user. */
MUST_USE bool rotation_check_own(const struct state *state, struct error *error);

/*
 * Takes the step, and updates `state->authority`. Beginning or switching twice is not an error, so
 * that an interrupted step can be repeated. It never replaces a key that rotation_check_own()
 * refuses.
 */
MUST_USE bool rotation_take(struct state *state, enum rotation_step step, struct error *error);
