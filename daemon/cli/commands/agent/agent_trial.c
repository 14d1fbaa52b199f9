#include "daemon/cli/commands/agent/agent_trial.h"

#include "base/os/clock.h"
#include "broker/sources/source.h"
#include "daemon/cli/commands/agent/host_command.h"
#include "policy/file/load.h"
#include "policy/file/overlay.h"

#define LOGIN_COMMAND_TIMEOUT (10 * SECOND)

struct policy *agent_trial_load(const struct run *run, const struct buffer *overlay,
                                const char *use, const char *secret, struct error *error)
{
	SCOPED(buffer_release) struct buffer tried = buffer_growing(SIZE_MAX / 2);
	SCOPED(policy_input_release) struct policy_input input = {0};

	buffer_add(&tried, buffer_slice(overlay));
	if (use)
		overlay_add(&tried, OVERLAY_USE, slice_of(use));
	if (secret)
		overlay_add(&tried, OVERLAY_SECRET, slice_of(secret));
	if (!policy_input_read(&input, run->config, error))
		return NULL;
	input.overlay = buffer_slice(&tried);
	return policy_load(&input, error);
}

/* A source that the user wrote counts as present, so that its failure is reported and not hidden.
 */
static bool has_value(const struct secret_spec *secret)
{
	SCOPED(secret_release) struct secret value = {0};
	struct error missing;

	if (secret->has_own_from)
		return true;
	if (secret->from.fetch)
		return host_command_run(secret->from.fetch->command.words, -1, LOGIN_COMMAND_TIMEOUT);
	return source_read(&secret->from, &value, &missing);
}

bool agent_trial_find(const struct run *run, const struct buffer *overlay, const char *use,
                      const char *secret, bool *is_found, struct error *error)
{
	SCOPED(policy_release)
	struct policy *policy = agent_trial_load(run, overlay, use, secret, error);
	const struct secret_spec *held = policy ? agent_held_secret(policy, secret) : NULL;

	*is_found = held && has_value(held);
	return policy != NULL;
}

const struct secret_spec *agent_held_secret(const struct policy *policy, const char *name)
{
	const struct sandbox *sandbox = policy->private_sandbox;

	for (size_t i = 0; i < sandbox->secret_count; i++)
		if (strcmp(sandbox->secrets[i]->name, name) == 0)
			return &policy->secrets[sandbox->secrets[i]->index];
	return NULL;
}

bool agent_uses_service(const struct policy *policy, const char *name)
{
	const struct sandbox *sandbox = policy->private_sandbox;

	for (size_t i = 0; i < sandbox->use_count; i++)
		if (strcmp(sandbox->uses[i]->service->name, name) == 0)
			return true;
	return false;
}
