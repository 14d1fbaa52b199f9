/* `keymoat run`: runs a command in a new sandbox, with a private daemon. */
#include "daemon/cli/commands/run/run.h"

#include "base/hash.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "daemon/cli/commands/run/dotenv/run_dotenv.h"
#include "daemon/cli/commands/run/run_draft.h"
#include "daemon/cli/commands/run/run_environment.h"
#include "daemon/cli/commands/run/run_git.h"
#include "daemon/cli/commands/run/run_guard.h"
#include "daemon/cli/commands/run/run_project.h"
#include "daemon/cli/commands/run/tools/run_tools.h"
#include "daemon/cli/config.h"
#include "daemon/keeper/gather.h"
#include "daemon/sandbox/netns/netns_bind.h"
#include "daemon/sandbox/run/init.h"
#include "daemon/sandbox/run/summary.h"
#include "policy/file/overlay.h"
#include "policy/warn/warn_rule.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define HOMES_FOLDER "homes"

static bool is_option(const struct option_use *use, const char *name)
{
	return strcmp(use->spec->name, name) == 0;
}

static struct slice name_after_folder(struct run *run)
{
	struct slice folder = slice_head(slice_of(basename(run->work)), POLICY_SANDBOX_NAME_MAX);
	char *name = ARENA_NEW(&run->arena, char, folder.length + 1);

	for (size_t i = 0; i < folder.length; i++) {
		char c = folder.data[i];
		bool fits = ascii_is_letter(c) || ascii_is_digit(c) || (i && (c == '-' || c == '.'));
		name[i] = (char)(fits ? c : '_');
	}
	return folder.length ? slice_of(name) : SLICE("root");
}

static void add_options(struct buffer *overlay, const struct invocation *invocation)
{
	static const struct {
		const char *option;
		enum overlay_kind kind;
	} additions[] = {{"use", OVERLAY_USE},
	                 {"allow", OVERLAY_ALLOW},
	                 {"secret", OVERLAY_SECRET},
	                 {"quiet", OVERLAY_QUIET}};

	for (size_t i = 0; i < invocation->option_count; i++) {
		const struct option_use *use = &invocation->options[i];
		enum setting_id setting = setting_find(slice_of(use->spec->name));

		if (setting != SETTING_COUNT)
			overlay_add_setting(overlay, OVERLAY_SETTING, setting,
			                    use->value ? use->value : "true");
		for (size_t j = 0; j < COUNT_OF(additions); j++)
			if (is_option(use, additions[j].option))
				overlay_add(overlay, additions[j].kind, slice_of(use->value));
	}
}

static bool add_kept_rules(struct run *run, struct buffer *overlay, struct error *error)
{
	struct word_list rules;

	if (!project_store_read(&run->project, PROJECT_RULES, &run->arena, &rules, error))
		return false;
	for (size_t i = 0; i < rules.count; i++)
		overlay_add(overlay, OVERLAY_KEPT, slice_of(rules.words[i]));
	return true;
}

static bool load_policy(struct run *run, struct error *error)
{
	const struct run_plan *plan = run->plan;
	SCOPED(buffer_release) struct buffer overlay = buffer_growing(SIZE_MAX / 2);
	const char *named = invocation_value(run->invocation, "sandbox");
	bool needs_project = invocation_has(run->invocation, "project");

	overlay_add(&overlay, named && run->config ? OVERLAY_SANDBOX : OVERLAY_NEW_SANDBOX,
	            named ? slice_of(named) : name_after_folder(run));
	add_options(&overlay, run->invocation);
	if (!add_kept_rules(run, &overlay, error))
		return false;
	if ((needs_project || plan->reads_project) &&
	    !run_project_add(&run->project, needs_project, &overlay, error))
		return false;
	if (plan->extend_policy && !plan->extend_policy(run, &overlay, error))
		return false;
	run->snapshot = gather_policy(run->config, buffer_slice(&overlay), error);
	if (!run->snapshot || !run_project_check_paths(&run->project, run->snapshot->policy, error))
		return false;
	run->settings = &run->snapshot->policy->private_sandbox->settings;
	return run_dotenv_load(run, error) && (!plan->check_policy || plan->check_policy(run, error));
}

static bool read_invocation(struct run *run, struct error *error)
{
	const struct run *parent = run->plan->parent;
	struct error no_file;
	uint64_t random;

	if (access(LAYOUT_PROGRAM, F_OK) == 0)
		return error_set(error, "this is a sandbox already, and cannot hold another. To give an "
		                        "MCP server a sandbox of its own, list it under `tools` in the "
		                        "configuration outside, and run `keymoat tool NAME` here");
	random_fill(&random, sizeof random);
	run->id = parent ? parent->id : arena_format(&run->arena, "%016" PRIx64, random);
	/* A tool works in its home, because npx, node and python load code from the working folder. */
	run->layout.work = run->work = parent ? strdup(LAYOUT_HOME) : getcwd(NULL, 0);
	if (!run->work)
		return error_set_errno(error, "cannot find the working folder");
	run->config = config_locate(run->invocation, &no_file);
	run->project.state = run->state = config_state(run->invocation, error);
	if (!run->state)
		return false;
	run->project.root = parent ? arena_format(&run->arena, "%s/" HOMES_FOLDER "/%s", run->state,
	                                          invocation_value(run->invocation, "sandbox"))
	                           : project_find_root(run->state, run->work, &run->arena);
	if (!load_policy(run, error))
		return false;
	policy_warn_rules(run->snapshot->policy, warning_print, NULL);
	return run_environment_check(run->plan->command, run->snapshot->policy, error);
}

/*
 * Without --sandbox, the home's name includes a hash of the working folder, so that two folders
 * with the same name do not share a home. A sandbox's name cannot contain @, so it cannot collide.
 */
static const char *locate_home(struct run *run)
{
	static const uint64_t fixed_key[2] = {0};
	const char *home = arena_format(&run->arena, "%s/" HOMES_FOLDER "/%s", run->state,
	                                run->snapshot->policy->private_sandbox->name);

	if (invocation_has(run->invocation, "sandbox"))
		return home;
	return arena_format(&run->arena, "%s@%016" PRIx64, home,
	                    hash_keyed(fixed_key, slice_of(run->work)));
}

static void add_logins(struct run *run, const char *home)
{
	const struct sandbox *sandbox = run->snapshot->policy->private_sandbox;

	layout_add_logins(&run->layout, sandbox,
	                  run->snapshot->sandbox_credentials[sandbox->index].placeholders, home,
	                  &run->environment);
}

/* To save time, this starts the daemon once its PATH is known, and waits for it only later. */
static bool build_layout(struct run *run, struct error *error)
{
	struct layout *layout = &run->layout;
	const char *home = run->home = locate_home(run);

	if (!layout_begin(layout, home, error))
		return false;
	for (size_t i = 0; i < run->settings->count; i++) {
		const struct setting *path = run->settings->items[i];
		if ((path->id == SETTING_RO || path->id == SETTING_RW) &&
		    !layout_add_named(layout, path->text, path->id == SETTING_RW, error))
			return error_prefix(error, "%s %s", path->label, path->text);
	}
	if (!run->plan->parent && (!run_git_open(run, error) || !run_draft_open(run, error)))
		return false;
	layout_add_tools(layout, &run->environment);
	if (!private_start(&run->daemon, run->snapshot, layout_trusted_path(layout), error) ||
	    !limiter_open(&run->limiter, run->settings, layout, error))
		return false;
	layout_add_settings(layout, arena_format(&run->arena, "%s/" STATE_BUNDLE_FILE, run->state),
	                    run_environment_user());
	layout_hide_private(layout);
	if (!layout_protect_git(layout, error) || !private_await(&run->daemon, run->snapshot, error) ||
	    !run_guard(layout, run->snapshot, run->state, error) ||
	    !file_make_folders(home, 0700, error))
		return false;
	layout_add_stores(layout, run->state, home);
	add_logins(run, home);
	if (!run_dotenv_layout(run, error))
		return false;
	return (!run->plan->extend_layout || run->plan->extend_layout(run, error)) &&
	       (run->plan->parent || run_git_add(run, error));
}

/* Closes our copies of the sockets on return, so that the sockets close when the daemon exits. */
static bool connect_network(struct run *run, struct error *error)
{
	SCOPED(netns_sockets_release) struct netns_sockets bound = {0};

	if (!netns_bind_for_run(run->jail.netns, run->settings, &bound, error))
		return false;
	if (!bound.redirected)
		notice("%s", bound.warning.text);
	run_environment_add(&run->environment, run->snapshot, bound.proxy_port);
	return private_attach(&run->daemon, bound.sockets, bound.netns, run->id, run->project.root,
	                      error);
}

static bool run_session(struct run *run, struct error *error)
{
	const struct session_plan plan = {
		.view = &run->layout.view,
		.remasker = &run->remasker,
		.environment = buffer_slice(&run->environment),
		.command = run->plan->command,
		.standard = run->plan->standard,
		.settings = run->settings,
		.daemon = run->daemon.channel,
		.alert = {run->snapshot->policy->private_sandbox->name, run->id, run->state,
	              layout_trusted_path(&run->layout)},
	};

	if (run->plan->starting)
		run->plan->starting(run);
	return run_draft_begin(run, error) &&
	       limiter_start(&run->limiter, run->jail.pid, run->jail.init, error) &&
	       session_run(&run->jail, &plan, error);
}

/* Waits until the sandbox has ended, and returns the exit status. */
static int end_sandbox(struct run *run)
{
	SCOPED(buffer_release) struct buffer detail = buffer_growing(SIZE_MAX);
	int status = limiter_finish(&run->limiter, jail_close(&run->jail));

	if (limiter_has_limits(&run->limiter)) {
		limiter_describe(&run->limiter, status, &detail);
		private_record_end(&run->daemon, run->id, buffer_slice(&detail));
	}
	return status;
}

static void print_summary(struct run *run)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(SIZE_MAX);
	const char *folder = arena_format(&run->arena, "%s/" STATE_AUDIT_FOLDER, run->state);
	struct error error;

	if (!summary_write(&text, run->snapshot->policy->private_sandbox, folder, run->id, run->started,
	                   &error))
		notice("cannot sum up the refusals: %s", error.text);
	if (run->plan->parent && buffer_length(&text))
		notice(
			"the next lines are about a tool's sandbox, %s, whose rules are in the configuration",
			run->snapshot->policy->private_sandbox->name);
	(void)!file_write_all(STDERR_FILENO, buffer_slice(&text));
}

static void run_release(struct run *run)
{
	jail_close(&run->jail);
	limiter_close(&run->limiter);
	private_stop(&run->daemon);
	run_tools_await(run);
	run_git_release(&run->git);
	draft_close(&run->draft);
	buffer_release(&run->environment);
	view_release(&run->layout.view);
	run_dotenv_release(run);
	snapshot_free(run->snapshot);
	free(run->work);
	free(run->config);
	free(run->state);
	arena_release(&run->arena);
	remasker_close(&run->remasker);
}

int run_start(const struct invocation *invocation, const struct run_plan *plan)
{
	SCOPED(run_release)
	struct run run = {
		.invocation = invocation,
		.plan = plan,
		.started = clock_wall(),
		.daemon.channel = -1,
		.environment = buffer_growing(SIZE_MAX / 2),
		.draft = DRAFT_NONE,
		.jail = JAIL_NONE,
		.remasker = REMASKER_NONE,
	};
	struct error error;

	/* If we inherited SIGCHLD as ignored, waitpid() could not report a child's status. */
	signal(SIGCHLD, SIG_DFL);
	if (!read_invocation(&run, &error) || !build_layout(&run, &error) ||
	    !run_tools_start(&run, run_start, &error) ||
	    !jail_open(&run.jail, &run.layout, &run.limiter.cgroup, &error) ||
	    !connect_network(&run, &error)) {
		notice("%s", error.text);
		return RUN_FAILED;
	}
	if (!run_session(&run, &error)) {
		notice("%s", error.text);
		/* The command may have run, and left files that the host's tools would obey. */
		jail_close(&run.jail);
		if (!plan->parent)
			run_git_finish(&run);
		return RUN_FAILED;
	}

	int status = end_sandbox(&run);
	if (!plan->parent)
		run_git_finish(&run);
	private_stop(&run.daemon);
	run_tools_await(&run);
	print_summary(&run);
	run_draft_finish(&run);
	if (plan->ended)
		plan->ended(&run);
	return status;
}

static int run_confined(const struct invocation *invocation)
{
	return run_start(invocation, &(struct run_plan){.command = invocation->arguments});
}

static const struct option_spec options[] = {RUN_OPTIONS};

const struct command run_command = {
	.name = "run",
	.arguments = "-- COMMAND [ARGUMENT ...]",
	.least_arguments = 1,
	.most_arguments = SIZE_MAX,
	.wrapper_status = RUN_FAILED,
	.summary = "run a command in a sandbox whose only way out is keymoat",
	.description =
		"Runs the command with a daemon of its own; it needs no file and no root. The\n"
		"command can write the working folder and a home of its own, and read the system\n"
		"and the tools on PATH. The exit status is the command's, or 125 if keymoat fails.",
	.example = "keymoat run --allow docs.python.org -- curl https://docs.python.org/",
	.options = options,
	.option_count = COUNT_OF(options),
	.run = run_confined,
};
