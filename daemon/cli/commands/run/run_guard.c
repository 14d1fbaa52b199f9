#include "daemon/cli/commands/run/run_guard.h"

#include "base/memory.h"
#include "broker/sources/source.h"
#include "daemon/cli/commands/run/run_decider.h"
#include "daemon/keeper/secrets/fetch_process.h"
#include "policy/agents/agent.h"

#include "daemon/state/writable_paths.h"
#include <sys/stat.h>
#include <unistd.h>

static bool forbid_inputs(struct layout *layout, const struct source_spec *source,
                          struct error *error)
{
	const struct source_spec *input;

	for (size_t i = 0; (input = source_input(source, i)); i++) {
		SCOPED(memory_release)
		char *path =
			input->kind == SOURCE_FILE && !input->is_redacted ? source_path(input, error) : NULL;
		if (path && !layout_forbid(layout, arena_format(&layout->view.arena, "%s", path), error))
			return false;
	}
	return true;
}

static bool forbid_if_present(struct layout *layout, const char *folder, struct error *error)
{
	return !folder || access(folder, F_OK) != 0 || layout_forbid(layout, folder, error);
}

static bool forbid_all(struct layout *layout, const struct snapshot *snapshot, const char *state,
                       struct error *error)
{
	const struct policy *policy = snapshot->policy;
	const char *config = snapshot->input.path.data;

	for (size_t i = 0; i < policy->source_count; i++)
		if (!forbid_inputs(layout, &policy->sources[i]->from, error))
			return false;
	for (size_t i = 0; i < policy->included.count; i++)
		if (!layout_forbid(layout, policy->included.words[i], error))
			return false;
	return forbid_if_present(layout, policy->services_folder, error) &&
	       forbid_if_present(layout, agent_folder(config, &layout->view.arena), error) &&
	       layout_forbid(layout, state, error) &&
	       (strcmp(config, POLICY_NO_FILE) == 0 || layout_forbid(layout, config, error));
}

/* A refresh runs the command on the host, so the sandbox must not rewrite it or its script. */
static void freeze_command(struct view *view, const struct fetch_spec *fetch)
{
	struct stat status;

	for (size_t i = 0; fetch && i < fetch->command.count; i++) {
		const char *word = fetch->command.words[i];
		if (*word == '/' && stat(word, &status) == 0 && S_ISREG(status.st_mode))
			view_guard(view, VIEW_FROZEN, word);
	}
}

/* keymoat's programs may be inside the writable project, as they are in a build tree. */
static void freeze_programs(struct view *view)
{
	SCOPED(memory_release) char *fetcher = fetch_process_locate_program();

	view_guard(view, VIEW_FROZEN, "/proc/self/exe");
	view_guard(view, VIEW_FROZEN, fetcher);
}

static bool note_writable(const struct view *view, const char *state, struct error *error)
{
	const struct view_entry *entry;

	TABLE_EACH (entry, &view->entries)
		if (view_entry_is_writable(entry) && !writable_paths_add(state, entry->path, error))
			return false;
	return true;
}

bool run_guard(struct layout *layout, const struct snapshot *snapshot, const char *state,
               struct error *error)
{
	const struct policy *policy = snapshot->policy;
	struct view *view = &layout->view;

	/* Forbid first, or layout_forbid() would take a frozen file as one the user asked for. */
	if (!run_decider_check(view, state, policy->decider.command, error) ||
	    !forbid_all(layout, snapshot, state, error) || !note_writable(view, state, error))
		return false;
	for (size_t i = 0; i < policy->source_count; i++)
		freeze_command(view, policy->sources[i]->from.fetch);
	for (size_t i = 0; i < policy->upstream.ca_count; i++)
		view_guard(view, VIEW_FROZEN, policy->upstream.ca_paths[i]);
	freeze_programs(view);
	return true;
}
