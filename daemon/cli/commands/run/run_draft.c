#include "daemon/cli/commands/run/run_draft.h"

#include "daemon/cli/commands/run/dotenv/run_dotenv.h"
#include "daemon/draft/bases.h"
#include "daemon/draft/start_point.h"

bool run_draft_open(struct run *run, struct error *error)
{
	const char *name = invocation_value(run->invocation, "draft");
	const struct project project = {run->state,
	                                draft_find_root(&run->project, run->git.repository.root)};
	const char *repository = run->git.repository.common;
	struct draft *draft = &run->draft;

	if (!name)
		return true;
	if (repository && !view_entry_is_writable(view_cover(&run->layout.view, repository)))
		repository = NULL;
	if (!draft_open(draft, &project, repository, name, DRAFT_CREATE, error) ||
	    (repository && !start_point_take(draft, &run->git.repository, error)))
		return false;
	/* A bare repository may contain its worktrees, so its overlay goes underneath. */
	run->layout.overlays[0] = draft->git;
	run->layout.overlays[1] = draft->files;
	return true;
}

bool run_draft_begin(struct run *run, struct error *error)
{
	const struct sandbox *sandbox = run->snapshot->policy->private_sandbox;
	const struct slice *held = run->snapshot->sandbox_credentials[sandbox->index].placeholders;
	SCOPED(buffer_release) struct buffer placeholders = buffer_growing(SIZE_MAX / 2);

	if (!run->draft.name)
		return true;
	for (size_t i = 0; i < sandbox->secret_count; i++)
		buffer_format(&placeholders, "%.*s\n", SLICE_ARGS(held[i]));
	run_dotenv_list_placeholders(run, &placeholders);
	return draft_begin_run(&run->draft, buffer_slice(&placeholders), error);
}

void run_draft_finish(struct run *run)
{
	SCOPED(layers_close) struct layers layers = LAYERS_NONE;
	SCOPED(bases_release) struct bases bases = {0};
	struct draft *draft = &run->draft;
	struct error error;

	if (!draft->name)
		return;
	if (!layers_open(&layers, draft, &error) || !bases_read(&bases, draft, &layers, &error) ||
	    !bases_write(&bases, draft, &error))
		notice("%s", error.text);
	notice("your files are unchanged; `keymoat draft diff %s` shows the draft", draft->name);
}
