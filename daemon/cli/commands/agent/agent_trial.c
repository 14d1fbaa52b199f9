#include "daemon/cli/commands/agent/agent_trial.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/launch.h"
#include "broker/sources/source.h"
#include "policy/file/load.h"
#include "policy/file/overlay.h"
#include <stdlib.h>

#define COMMAND_TIMEOUT (10 * SECOND)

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

/* Lays out the folders that the run will make writable, but for the repository. */
static bool foresee_layout(struct layout *layout, const struct run *run,
                           const struct policy *policy)
{
	struct error reported_later;

	if (!layout_begin(layout, run->state, &reported_later))
		return false;
	SETTINGS_EACH (path, &policy->private_sandbox->settings, SETTING_RW)
		if (!layout_add_named(layout, path->text, true, &reported_later))
			return false;
	return true;
}

static bool could_be_planted(struct view *view, const char *program)
{
	struct resolved_path resolved = view_resolve(view, program);

	return resolved.via_writable_link || view_entry_is_writable(view_cover(view, resolved.path));
}

bool agent_trial_run(const struct run *run, const struct policy *policy, const char *const *words,
                     struct buffer *output)
{
	struct layout layout = {.work = run->work};
	const char *own = getenv("PATH");
	SCOPED(memory_release) char *saved = own ? slice_duplicate(slice_of(own)) : NULL;
	bool has_succeeded = foresee_layout(&layout, run, policy) &&
	                     !(words[0][0] == '/' && could_be_planted(&layout.view, words[0])) &&
	                     setenv("PATH", layout_trusted_path(&layout), true) == 0 &&
	                     launch_run(words, -1, output, -1, COMMAND_TIMEOUT) == 0;

	view_release(&layout.view);
	return (saved ? setenv("PATH", saved, true) : unsetenv("PATH")) == 0 && has_succeeded;
}

/* A source that the user wrote counts as present, so that its failure is reported. */
static bool has_value(const struct run *run, const struct policy *policy,
                      const struct secret_spec *secret)
{
	SCOPED(secret_release) struct secret value = {0};
	struct error missing;

	if (secret->has_own_from)
		return true;
	if (secret->from.fetch)
		return agent_trial_run(run, policy, secret->from.fetch->command.words, NULL);
	return source_read(&secret->from, &value, &missing);
}

bool agent_trial_find(const struct run *run, const struct buffer *overlay, const char *use,
                      const char *secret, bool *is_found, struct error *error)
{
	SCOPED(policy_release)
	struct policy *policy = agent_trial_load(run, overlay, use, secret, error);
	const struct secret_spec *held = policy ? agent_held_secret(policy, secret) : NULL;

	*is_found = held && has_value(run, policy, held);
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
