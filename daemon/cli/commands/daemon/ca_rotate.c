/* `keymoat ca rotate`: takes one step of a CA rotation, records it, and tells the daemons. */
#include "base/memory.h"
#include "certs/authority.h"
#include "certs/bundle.h"
#include "certs/java.h"
#include "certs/nss.h"
#include "certs/rotation.h"
#include "daemon/api/routes.h"
#include "daemon/cli/config.h"
#include "daemon/cli/daemons.h"
#include "daemon/keeper/audit/audit_signer.h"

#include <unistd.h>

struct rotating {
	const struct invocation *invocation;
	const struct policy *policy;
	struct state *state;
	struct audit_signer audit_signer;
};

static const char *const actions[] = {
	[ROTATION_BEGIN] = "ca_begin",
	[ROTATION_SWITCH] = "ca_switch",
	[ROTATION_FINISH] = "ca_finish",
	[ROTATION_CANCEL] = "ca_cancel",
};

static const char *const stage_notices[] = {
	[ROTATION_NONE] = "one CA is trusted: give sandboxes the trust anew, to drop the other",
	[ROTATION_BEGUN] = "both CAs are trusted, and the old one signs: give every sandbox the trust "
					   "anew, then run `keymoat ca rotate --finish`",
	[ROTATION_SWITCHED] = "both CAs are trusted, and the new one signs: "
						  "`keymoat ca rotate --finish` drops the old one",
};

static void record(struct rotating *rotating, enum rotation_step step)
{
	SCOPED(buffer_release) struct buffer detail = buffer_growing(STATE_FILE_MAX);
	SCOPED(memory_release) char *user = audit_signer_own_user();

	authority_describe(&detail, rotating->state->authority);
	audit_signer_record(
		&rotating->audit_signer, rotating->policy,
		(struct admin_action){actions[step], user, .detail = buffer_slice(&detail)});
}

static bool has_entry(const struct state *state, const char *name)
{
	SCOPED(memory_release) char *path = state_path(state, name);

	return access(path, F_OK) == 0;
}

/* Skips a trust store that does not exist, since no sandbox's variables can point to it. */
static bool refresh_stores(const struct state *state, struct error *error)
{
	return (!has_entry(state, JAVA_STORE_FILE) || java_store_refresh(state->path, error)) &&
	       (!has_entry(state, NSS_FOLDER) || nss_database_refresh(state->path, error));
}

/* The trust stores come last, because a daemon rebuilds the bundle with its own upstream.ca. */
static int apply_everywhere(struct rotating *rotating)
{
	static const struct daemon_request request = {
		.method = "POST", .path = API_CA_RELOAD, .needs_no_daemon = true};
	SCOPED(buffer_release) struct buffer roots = buffer_growing(TRUST_PEM_MAX);
	struct error error;

	if (!bundle_refresh(rotating->state, &rotating->policy->upstream, &roots, &error))
		return command_fail(STATUS_FAILED, &error);
	if (daemons_ask(rotating->invocation, &request) != STATUS_DONE)
		return STATUS_FAILED;
	return refresh_stores(rotating->state, &error) ? STATUS_DONE
	                                               : command_fail(STATUS_FAILED, &error);
}

static int take_step(struct rotating *rotating, enum rotation_step step)
{
	enum rotation_stage before = rotation_stage_of(rotating->state->authority);
	struct error error;

	if (!rotation_take(rotating->state, step, &error))
		return command_fail(STATUS_FAILED, &error);
	if (rotation_stage_of(rotating->state->authority) != before)
		record(rotating, step);
	if (apply_everywhere(rotating) == STATUS_DONE)
		return STATUS_DONE;
	return command_fail_with(
		STATUS_FAILED,
		"the step is stored, but not in force everywhere: fix that, and run this again");
}

static int take_steps(struct rotating *rotating)
{
	const struct invocation *invocation = rotating->invocation;
	bool finish = invocation_has(invocation, "finish"),
		 cancel = invocation_has(invocation, "cancel");

	/* An interrupted --finish or --cancel may have stored its step without applying it. */
	if ((finish || cancel) && rotation_stage_of(rotating->state->authority) == ROTATION_NONE) {
		notice("no rotation is under way");
		return apply_everywhere(rotating);
	}

	enum rotation_step step = cancel                                           ? ROTATION_CANCEL
	                          : finish || invocation_has(invocation, "switch") ? ROTATION_SWITCH
	                                                                           : ROTATION_BEGIN;
	int status = take_step(rotating, step);
	/* The old CA stays trusted until no daemon signs with it. */
	if (status == STATUS_DONE && finish)
		status = take_step(rotating, ROTATION_FINISH);
	if (status == STATUS_DONE)
		notice("%s", stage_notices[rotation_stage_of(rotating->state->authority)]);
	return status;
}

static int rotate(const struct invocation *invocation, const struct policy *policy)
{
	struct error error;
	SCOPED(memory_release) char *path = state_locate(policy->state, &error);
	SCOPED(state_release) struct state *state = path ? state_open(path, &error) : NULL;
	struct rotating rotating = {invocation, policy, state, {0}};

	/*
	 * Check the state's owner before opening the audit log: if root created a file in the log,
	 * the owner could not read it.
	 */
	if (!state || !rotation_check_own(state, &error))
		return command_fail(STATUS_FAILED, &error);
	loop_open();
	int status = audit_signer_open(&rotating.audit_signer, state, &error)
	                 ? take_steps(&rotating)
	                 : command_fail(STATUS_FAILED, &error);
	audit_signer_close(&rotating.audit_signer);
	loop_close();
	return status;
}

static int run(const struct invocation *invocation)
{
	static const struct policy none;
	int steps = invocation_has(invocation, "switch") + invocation_has(invocation, "finish") +
	            invocation_has(invocation, "cancel");
	struct error error;

	if (steps > 1)
		return command_fail_with(STATUS_USAGE, "give only one of --switch, --finish and --cancel");
	if (!config_exists(invocation))
		return rotate(invocation, &none);

	SCOPED(policy_release) struct policy *policy = config_load(invocation, &error);
	return policy ? rotate(invocation, policy) : command_fail(STATUS_USAGE, &error);
}

static const struct option_spec options[] = {
	{.name = "switch", .help = "sign with the new CA, and go on trusting both"},
	{.name = "finish", .help = "sign with the new CA, and trust it alone"},
	{.name = "cancel", .help = "drop the new CA, if it does not sign yet"},
};

const struct command ca_rotate_command = {
	.name = "ca rotate",
	.summary = "replace the CA, with an overlap in which both are trusted",
	.description = "Makes a new CA and adds it to the trust, while the old one goes on signing.\n"
				   "Once every sandbox has the new trust, --finish changes over. Running daemons\n"
				   "follow each step, and open calls go on.",
	.example = "keymoat ca rotate\n"
			   "keymoat ca rotate --finish",
	.options = options,
	.option_count = COUNT_OF(options),
	.run = run,
};
