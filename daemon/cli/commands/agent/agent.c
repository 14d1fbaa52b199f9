/* `keymoat agent`: runs a coding agent as `run` would, with its login and with safer defaults. */
#include "base/memory.h"
#include "daemon/cli/commands/agent/agent_run.h"
#include "daemon/cli/config.h"
#include "daemon/sandbox/run/init.h"
#include "policy/file/overlay.h"
#include "policy/find/machine.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void add_defaults(struct buffer *overlay)
{
	uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
	char memory[32];

	snprintf(memory, sizeof memory, "%" PRIu64 "MiB", installed / 4 * 3 >> 20);
	overlay_add_setting(overlay, OVERLAY_DEFAULT, SETTING_MEMORY, memory);
	overlay_add_setting(overlay, OVERLAY_DEFAULT, SETTING_PROCESSES, "4096");
	overlay_add_setting(overlay, OVERLAY_DEFAULT, SETTING_MODE, sandbox_mode_name(MODE_ASK));
	overlay_add_setting(overlay, OVERLAY_DEFAULT, SETTING_DOTENV, SETTING_DOTENV_AUTO);
	overlay_add_setting(overlay, OVERLAY_DEFAULT, SETTING_REPO, "true");
	overlay_add_setting(overlay, OVERLAY_DEFAULT, SETTING_LEAKS, "refuse");
}

static void add_each(struct buffer *overlay, enum overlay_kind kind, struct word_list items)
{
	for (size_t i = 0; i < items.count; i++)
		overlay_add(overlay, kind, slice_of(items.words[i]));
}

/* An agent file can name a command that runs on the host. The home folder is no project. */
static bool check_origin(const struct agent *agent, const struct run *run, struct error *error)
{
	SCOPED(memory_release) char *real = agent->path ? realpath(agent->path, NULL) : NULL;
	SCOPED(memory_release) char *home = machine_home() ? realpath(machine_home(), NULL) : NULL;
	bool is_in_root = real && view_is_within(real, run->project.root) &&
	                  !(home && view_is_within(home, run->project.root));

	/* A sandbox can move the root down, by making a subfolder a project. */
	return (!is_in_root && !machine_is_in_project(real)) ||
	       error_set(error, "%s is in the project, where an agent could have written it: move it",
	                 agent->path);
}

static bool extend_policy(struct run *run, struct buffer *overlay, struct error *error)
{
	struct agent_run *self = run->plan->context;
	const struct agent *agent = self->agent;

	if (!check_origin(agent, run, error))
		return false;
	add_defaults(overlay);
	add_each(overlay, OVERLAY_USE, agent->use);
	add_each(overlay, OVERLAY_ALLOW, agent->allow);
	add_each(overlay, OVERLAY_QUIET, agent->quiet);
	for (size_t i = 0; i < agent->env.count; i++)
		overlay_add_setting(overlay, OVERLAY_DEFAULT, SETTING_ENV, agent->env.words[i]);
	return agent_login_add(self, run, overlay, error) && agent_offer_add(run, overlay, error);
}

static bool extend_layout(struct run *run, struct error *error)
{
	struct agent_run *self = run->plan->context;

	return agent_renewal_check(self, run, error) && agent_files_copy(self, run, error);
}

static void starting(struct run *run)
{
	agent_banner_print(run->plan->context, run);
	agent_renewal_start(run->plan->context, run);
}

static bool is_installed(const char *program, struct arena *arena)
{
	if (strchr(program, '/'))
		return access(program, X_OK) == 0;
	for (struct slice rest = slice_of(getenv("PATH")), folder; rest.length;) {
		slice_cut(&rest, ':', &folder);
		if (access(arena_format(arena, "%.*s/%s", SLICE_ARGS(folder), program), X_OK) == 0)
			return true;
	}
	return false;
}

static bool find_agent(struct agent_run *self, const struct invocation *invocation,
                       struct error *error)
{
	struct error no_file;
	SCOPED(memory_release) char *config = config_locate(invocation, &no_file);
	const struct agent *agent = self->agent = agent_find(
		invocation->arguments[0], agent_folder(config, &self->arena), &self->arena, error);

	return agent && (is_installed(agent->command.words[0], &self->arena) ||
	                 error_set(error, "there is no %s on PATH%s%s", agent->command.words[0],
	                           agent->install ? "; install it with: " : "",
	                           agent->install ? agent->install : ""));
}

static const char **make_command(struct agent_run *self, const struct invocation *invocation)
{
	const struct word_list *own = &self->agent->command;
	const char **words =
		ARENA_NEW(&self->arena, const char *, own->count + invocation->argument_count);

	for (size_t i = 0; i < own->count; i++)
		words[i] = own->words[i];
	for (size_t i = 1; i < invocation->argument_count; i++)
		words[own->count + i - 1] = invocation->arguments[i];
	return words;
}

static void agent_run_release(struct agent_run *self)
{
	agent_renewal_stop(self);
	arena_release(&self->arena);
}

static int run_agent(const struct invocation *invocation)
{
	SCOPED(agent_run_release) struct agent_run self = {.arena.sensitive = true};
	struct error error;

	if (!find_agent(&self, invocation, &error))
		return command_fail_with(RUN_FAILED, "%s", error.text);

	const struct run_plan plan = {
		.command = make_command(&self, invocation),
		.reads_project = true,
		.context = &self,
		.extend_policy = extend_policy,
		.extend_layout = extend_layout,
		.starting = starting,
	};
	return run_start(invocation, &plan);
}

static const struct option_spec options[] = {RUN_OPTIONS};

const struct command agent_command = {
	.name = "agent",
	.arguments = "NAME [-- ARGUMENT ...]",
	.least_arguments = 1,
	.most_arguments = SIZE_MAX,
	.wrapper_status = RUN_FAILED,
	.own_arguments = 1,
	.summary = "run a coding agent in this project, with its login and settings",
	.description =
		"NAME is claude, codex, gemini, opencode or an agent of your own. It runs as\n"
		"under `keymoat run`, with a placeholder for your login and a copy of your\n"
		"settings. A call that nothing allows waits for your answer. The arguments after\n"
		"-- go to the agent.",
	.example = "keymoat agent claude -- --continue",
	.options = options,
	.option_count = COUNT_OF(options),
	.run = run_agent,
};
