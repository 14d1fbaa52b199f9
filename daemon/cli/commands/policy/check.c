/* `keymoat check`: validates the configuration, and prints its warnings. */
#include "base/json/writer.h"
#include "base/memory.h"
#include "broker/sources/source.h"
#include "certs/trust.h"
#include "daemon/cli/config.h"
#include "daemon/state/project_file.h"
#include "policy/file/load.h"
#include "policy/file/overlay.h"
#include "policy/warn/warn.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct report {
	bool as_json;
	size_t warning_count;
	struct table errors; /* by text: an alias repeats the errors of its anchor */
	struct arena arena;
};

static void print_finding(const char *level, const char *source, const char *message)
{
	SCOPED(buffer_release) struct buffer line = buffer_growing(SIZE_MAX / 2);

	jsonw_open(&line, NULL, '{');
	jsonw_text(&line, "level", level);
	jsonw_text(&line, "source", source);
	jsonw_text(&line, "message", message);
	jsonw_close(&line, '}');
	buffer_add_byte(&line, '\n');
	command_print(buffer_slice(&line));
}

static void report_warning(const char *source, const char *message, void *context)
{
	struct report *report = context;

	report->warning_count++;
	if (report->as_json)
		print_finding("warning", source, message);
	else
		warning_print(source, message, NULL);
}

static void report_error(const struct error *error, void *context)
{
	struct report *report = context;

	if (!table_add(&report->errors, arena_copy(&report->arena, slice_of(error->text)), report))
		return;
	if (report->as_json)
		print_finding("error", NULL, error->text);
	notice("%s", error->text);
}

static void report_release(struct report *report)
{
	table_release(&report->errors);
	arena_release(&report->arena);
}

static void report_result(const struct report *report, const char *level, const char *source,
                          const char *message)
{
	if (report->as_json)
		print_finding(level, source, message);
	else
		printf("%s: %s\n", level, message);
}

static void report_success(const struct report *report, const struct policy *policy)
{
	char message[128];

	snprintf(message, sizeof message, "%zu sandbox%s, %zu secret%s, %zu warning%s",
	         policy->sandbox_count, policy->sandbox_count == 1 ? "" : "es", policy->secret_count,
	         policy->secret_count == 1 ? "" : "s", report->warning_count,
	         report->warning_count == 1 ? "" : "s");
	report_result(report, "ok", NULL, message);
}

static void report_logins(const struct report *report, const struct policy *policy)
{
	for (size_t i = 0; i < policy->secret_count; i++) {
		const struct secret_spec *secret = &policy->secrets[i];
		const struct source_spec *from = &secret->from;
		if (!secret->is_login)
			continue;

		SCOPED(memory_release)
		char *message = memory_format("%s is not set, so it comes from %s", secret->name,
		                              from->fetch ? from->fetch->command.words[0] : from->name);
		report_result(report, "found", secret->source, message);
	}
}

static void report_mirror(const struct report *report, const struct service_use *use,
                          const struct mirror *mirror)
{
	SCOPED(memory_release)
	char *message = memory_format("%s is at %s, from %s", use->text, mirror->url, mirror->found_in);

	report_result(report, "found", use->source, message);
}

/* Shows the mirrors found in the user's settings, once for each distinct `use` entry. */
static void report_mirrors(const struct report *report, const struct policy *policy)
{
	SCOPED(table_release) struct table seen = {0};

	for (size_t i = 0; i < policy->sandbox_count; i++) {
		for (size_t j = 0; j < policy->sandboxes[i].use_count; j++) {
			const struct service_use *use = policy->sandboxes[i].uses[j];
			if (table_get(&seen, slice_of(use->text)))
				continue;
			table_put(&seen, slice_of(use->text), &seen);
			for (size_t k = 0; k < use->mirror_count && use->mirrors[k].found_in; k++)
				report_mirror(report, use, &use->mirrors[k]);
			for (size_t k = 0; k < use->extra_mirror_count; k++)
				report_mirror(report, use, &use->extra_mirrors[k]);
		}
	}
}

/* A failure is only a warning: the daemon may run with another environment, or as another user. */
static void try_secret(struct report *report, const struct secret_spec *secret)
{
	SCOPED(secret_release) struct secret value = {0};
	const struct source_spec *input;
	struct error error;

	for (size_t i = 0; (input = source_input(&secret->from, i)); i++)
		if (!(secret->from.fetch ? source_read_key : source_read)(input, &value, &error))
			report_warning(secret->source, error.text, report);
}

static bool is_executable(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static void try_decider(struct report *report, const char *program)
{
	bool is_path = strchr(program, '/'), is_found = is_path && is_executable(program);

	for (struct slice rest = slice_of(getenv("PATH")), folder; !is_path && rest.length;) {
		slice_cut(&rest, ':', &folder);
		is_found |=
			is_executable(arena_format(&report->arena, "%.*s/%s", SLICE_ARGS(folder), program));
	}
	if (!is_found)
		report_warning(NULL,
		               arena_format(&report->arena,
		                            "the decider's program %s is missing or not executable",
		                            program),
		               report);
}

static bool try_roots(const struct upstream_spec *upstream, struct error *error)
{
	SCOPED(buffer_release) struct buffer pem = buffer_growing(TRUST_PEM_MAX);

	return upstream->ca_count == 0 || trust_gather(&pem, upstream, error);
}

static struct policy *load(const struct invocation *invocation, struct report *report)
{
	struct error error;
	SCOPED(memory_release) char *path = config_locate(invocation, &error);
	SCOPED(policy_input_release) struct policy_input input = {0};

	if (!path || !policy_input_read(&input, path, &error)) {
		report_error(&error, report);
		return NULL;
	}

	struct policy *policy = policy_check(&input, report_error, report);
	if (!policy && strcmp(basename(path), POLICY_PROJECT_FILE) == 0)
		notice("%s is a project's file, not a configuration: check it with `keymoat trust`", path);
	return policy;
}

/* The project's file is no part of the configuration, so an error in it is only a notice. */
static void try_project_file(const struct invocation *invocation)
{
	SCOPED(arena_release) struct arena arena = {0};
	SCOPED(buffer_release) struct buffer overlay = buffer_growing(SIZE_MAX / 2);
	SCOPED(policy_input_release) struct policy_input input = {0};
	SCOPED(policy_release) struct policy *policy = NULL;
	struct error error;
	SCOPED(memory_release) char *config = config_locate(invocation, &error);
	SCOPED(memory_release) char *state = config_state(invocation, &error);
	SCOPED(memory_release) char *work = getcwd(NULL, 0);
	struct project_file file;

	if (!state || !work)
		return;

	const struct project project = {state, project_find_root(state, work, &arena)};
	const char *path = project_file_path(&project, &arena);
	if (access(path, F_OK) != 0)
		return;
	if (project_file_read(&project, &arena, &file, &error)) {
		overlay_add(&overlay, OVERLAY_NEW_SANDBOX, SLICE("of_this_project"));
		overlay_add_project(&overlay, path, file.text);
		input.overlay = buffer_slice(&overlay);
		if (policy_input_read(&input, config, &error))
			policy = policy_load(&input, &error);
	}
	if (!policy)
		notice("the configuration is valid, but %s is not: `keymoat trust` lists its errors", path);
}

static int run(const struct invocation *invocation)
{
	SCOPED(report_release) struct report report = {.as_json = invocation_has(invocation, "json")};
	struct error error;
	SCOPED(policy_release) struct policy *policy = load(invocation, &report);

	if (!policy)
		return STATUS_USAGE;
	if (!try_roots(&policy->upstream, &error)) {
		report_error(&error, &report);
		return STATUS_USAGE;
	}
	report_mirrors(&report, policy);
	report_logins(&report, policy);
	policy_warn(policy, report_warning, &report);
	for (size_t i = 0; i < policy->source_count; i++)
		try_secret(&report, policy->sources[i]);
	if (policy->decider.command.count)
		try_decider(&report, policy->decider.command.words[0]);
	if (report.warning_count && invocation_has(invocation, "strict"))
		return command_fail_with(STATUS_FAILED, "%zu warning%s, and --strict allows none",
		                         report.warning_count, report.warning_count == 1 ? "" : "s");
	report_success(&report, policy);
	fflush(stdout);
	try_project_file(invocation);
	return STATUS_DONE;
}

static const struct option_spec options[] = {
	{.name = "json", .help = "print each finding as one JSON object"},
	{.name = "strict", .help = "exit with 1 if there is a warning"},
};

const struct command check_command = {
	.name = "check",
	.summary = "validate the configuration, and warn of likely mistakes",
	.description = "Loads the configuration as the daemon would, and tries to read the variables\n"
				   "and files of each secret. It runs no command and calls no endpoint.\n"
				   "Shows the logins that it found, and the mirrors in your package settings.\n"
				   "Reports every error, and then exits with 2. A warning fails only --strict.",
	.example = "keymoat check -c keymoat.yaml",
	.options = options,
	.option_count = COUNT_OF(options),
	.run = run,
};
