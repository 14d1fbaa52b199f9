/* The state of one `keymoat agent`, and its steps. Each step is in the file that it is named for.
 */
#pragma once

#include "daemon/cli/commands/run/run.h"
#include "policy/agents/agent.h"

struct agent_run {
	struct arena arena;
	const struct agent *agent;
	/* The first login that the sandbox holds; NULL if the user gave it another model's. */
	const struct agent_login *login;
	size_t hidden_count; /* the secrets that were left out of the copies of the user's files */
	pid_t renewer;
};

/* Adds the agent's login and its service, unless the overlay has a model's secret already. */
MUST_USE bool agent_login_add(struct agent_run *self, struct run *run, struct buffer *overlay,
                              struct error *error);

/* Masks the agent's own files that hold a key, in case the sandbox sees their folder. */
void agent_login_hide_files(struct agent_run *self, struct view *view);

/* Adds the services that the project calls for and that the user has accepted. It may ask. */
MUST_USE bool agent_offer_add(struct run *run, struct buffer *overlay, struct error *error);

/* Copies the user's files into the home. A file that cannot be copied only prints a notice. */
MUST_USE bool agent_files_copy(struct agent_run *self, struct run *run, struct error *error);

/* Renews a login that is about to expire. Fails if the login has expired and stays so. */
MUST_USE bool agent_renewal_check(struct agent_run *self, struct run *run, struct error *error);

/* Starts a process that renews the login in time, or warns. It ends when we do. */
void agent_renewal_start(struct agent_run *self, struct run *run);
void agent_renewal_stop(struct agent_run *self);

/* Prints what is allowed, brokered and hidden. */
void agent_banner_print(const struct agent_run *self, struct run *run);
