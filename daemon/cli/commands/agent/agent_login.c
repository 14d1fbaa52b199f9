/* Chooses the agent's login among those that this machine has. */
#include "broker/sources/source.h"
#include "daemon/cli/commands/agent/agent_run.h"
#include "daemon/cli/commands/agent/agent_trial.h"
#include "policy/file/overlay.h"

#include <stdlib.h>

/* Returns the file's path, or NULL if the file does not have the key. */
static const char *read_key(struct agent_run *self, const struct agent_key_source *key,
                            struct secret *value)
{
	const struct source_spec source = {
		.kind = SOURCE_FILE,
		.name = agent_host_path(self->agent, key->path, &self->arena),
		.pointer = key->pointer,
	};
	struct error missing;

	return source.name && source_read(&source, value, &missing) ? source.name : NULL;
}

/* The daemon takes the key from the variable, as if the user had set it. */
static bool take_from_files(struct agent_run *self, const struct agent_login *login)
{
	SCOPED(secret_release) struct secret value = {0};

	for (size_t i = 0; i < login->source_count; i++)
		if (read_key(self, &login->sources[i], &value))
			return setenv(login->secret, arena_copy(&self->arena, secret_reveal(&value)).data,
			              true) == 0;
	return false;
}

void agent_login_hide_files(struct agent_run *self, struct view *view)
{
	SCOPED(secret_release) struct secret value = {0};

	for (size_t i = 0; i < self->agent->login_count; i++) {
		const struct agent_login *login = &self->agent->logins[i];
		for (size_t j = 0; j < login->source_count; j++) {
			const char *path = read_key(self, &login->sources[j], &value);
			if (path)
				view_guard(view, VIEW_HIDDEN, path);
		}
	}
}

static bool holds_model_secret(const struct agent *agent, const struct policy *policy)
{
	const struct sandbox *sandbox = policy->private_sandbox;

	for (size_t i = 0; i < agent->login_count; i++)
		if (agent_held_secret(policy, agent->logins[i].secret))
			return true;
	/* A model in a cloud is always named with its address. */
	for (size_t i = 0; i < sandbox->use_count; i++)
		for (size_t j = 0; sandbox->uses[i]->mirror_count && j < sandbox->secret_count; j++)
			if (sandbox->uses[i]->service->is_model &&
			    service_describe_secret(sandbox->uses[i], sandbox->secrets[j]))
				return true;
	return false;
}

static bool is_for_another_service(const struct policy *policy, const struct agent_login *login)
{
	const struct sandbox *sandbox = policy->private_sandbox;

	for (size_t i = 0; i < sandbox->use_count; i++)
		if (strcmp(sandbox->uses[i]->service->name, login->use) != 0 &&
		    service_find_secret(sandbox->uses[i]->service, login->secret))
			return true;
	return false;
}

static bool fail_without_login(const struct agent *agent, struct error *error)
{
	SCOPED(buffer_release) struct buffer remedy = buffer_growing(SIZE_MAX / 2);

	if (agent->log_in)
		buffer_format(&remedy, "log in with `%s`, or ", agent->log_in);
	buffer_add_text(&remedy, agent->login_count > 1 ? "set one of " : "set ");
	for (size_t i = 0; i < agent->login_count; i++)
		buffer_format(&remedy, "%s%s", i ? ", " : "", agent->logins[i].secret);
	return error_set(error, "found no login or key for %s: %s", agent->summary,
	                 buffer_text(&remedy));
}

bool agent_login_add(struct agent_run *self, struct run *run, struct buffer *overlay,
                     struct error *error)
{
	const struct agent *agent = self->agent;
	SCOPED(policy_release) struct policy *given = agent_trial_load(run, overlay, NULL, NULL, error);

	if (!given)
		return false;

	bool user_chose = holds_model_secret(agent, given);
	for (size_t i = 0; i < agent->login_count && (!self->login || agent->takes_every_login); i++) {
		const struct agent_login *login = &agent->logins[i];
		const char *use = agent_uses_service(given, login->use) ? NULL : login->use;
		bool is_found;

		if (user_chose &&
		    (!agent_held_secret(given, login->secret) || is_for_another_service(given, login)))
			continue;
		if (!agent_trial_find(run, overlay, use, login->secret, &is_found, error))
			return false;
		if (!is_found && !take_from_files(self, login) && !user_chose)
			continue;
		if (use)
			overlay_add(overlay, OVERLAY_USE, slice_of(use));
		overlay_add(overlay, OVERLAY_SECRET, slice_of(login->secret));
		self->login = self->login ? self->login : login;
	}
	return self->login || user_chose || !agent->login_count || fail_without_login(agent, error);
}
