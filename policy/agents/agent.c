/* Finds an agent's file, and the agent's own files on this machine. */
#include "policy/agents/agent.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "base/text/spelling.h"
#include "policy/agents/builtin.h"
#include "policy/file/input.h"
#include "policy/find/machine.h"

#include <stdlib.h>

const char *agent_folder(const char *config, struct arena *arena)
{
	SCOPED(memory_release) char *services = find_services_folder(config ? config : POLICY_NO_FILE);

	return services ? arena_format(arena, "%.*s" AGENTS_FOLDER,
	                               (int)(basename(services) - services), services)
	                : NULL;
}

/* Returns the name of the agent that a file describes, or NULL for another kind of file. */
static const char *name_of(const char *path, struct arena *arena)
{
	const char *name = basename(path), *ending = strrchr(name, '.');

	return slice_is_listed(slice_of(ending), ".yaml .yml")
	           ? arena_format(arena, "%.*s", (int)(ending - name), name)
	           : NULL;
}

static const struct agent *complete(struct agent *agent, const char *name, const char *path)
{
	if (agent) {
		agent->name = name;
		agent->path = path;
		agent->summary = agent->summary ? agent->summary : name;
	}
	return agent;
}

const struct agent *agent_find(const char *name, const char *folder, struct arena *arena,
                               struct error *error)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(POLICY_FILE_MAX);
	SCOPED(buffer_release) struct buffer known = buffer_growing(SIZE_MAX / 2);
	struct spelling spelling = {.typed = slice_of(name)};

	for (const char **path = folder ? machine_list(folder, arena) : NULL; path && *path; path++) {
		const char *own = name_of(*path, arena);
		if (!own)
			continue;
		if (strcmp(own, name) == 0)
			return file_read(*path, &text, error)
			           ? complete(agent_load(buffer_slice(&text), *path, arena, error), own, *path)
			           : NULL;
		spelling_offer(&spelling, own);
		buffer_format(&known, ", %s", own);
	}
	for (const struct builtin_agent *builtin = builtin_agents; builtin->name; builtin++) {
		if (strcmp(builtin->name, name) == 0)
			return complete(agent_load(builtin->text, name, arena, error), builtin->name, NULL);
		spelling_offer(&spelling, builtin->name);
		buffer_format(&known, ", %s", builtin->name);
	}
	if (spelling.nearest)
		spelling_write_error(error, "agent", &spelling);
	else
		error_write(error, "unknown agent \"%.100s\"; the agents are %s", name,
		            buffer_text(&known) + strlen(", "));
	return NULL;
}

const char *agent_host_path(const struct agent *agent, const char *path, struct arena *arena)
{
	const char *home = machine_home();

	for (size_t i = 0; i < agent->move_count; i++) {
		const char *folder = getenv(agent->moves[i].variable);
		struct slice rest = slice_of(path);

		for (size_t j = 0; folder && folder[0] == '/' && j < agent->moves[i].prefixes.count; j++)
			if (slice_take_prefix(&rest, slice_of(agent->moves[i].prefixes.words[j])))
				return arena_format(arena, "%s/%.*s", folder, SLICE_ARGS(rest));
	}
	return home ? arena_format(arena, "%s%s", home, path + 1) : NULL;
}
