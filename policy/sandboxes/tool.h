/*
 * A tool is a stdio MCP server that keymoat starts in a sandbox of its own. To the sandboxes that
 * use it, it is an MCP endpoint at http://NAME.tool.keymoat.internal/.
 */
#pragma once

#include "policy/net/host.h"
#include "policy/secrets/source.h"

#define TOOL_HOST_SUFFIX ".tool." INTERNAL_HOST

/* At the start of an argument, this stands for the working folder of the sandbox that uses it. */
#define TOOL_PROJECT_WORD "<project>"

enum {
	TOOL_NAME_MAX = 63, /* one label of a host's name */
	SANDBOX_TOOLS_MAX = 64,
};

enum tool_project {
	TOOL_PROJECT_HIDDEN,
	TOOL_PROJECT_READ,
	TOOL_PROJECT_WRITE,
};

struct tool_spec {
	const char *name;
	struct word_list command;
	const struct sandbox *sandbox;
	enum tool_project project;
	int64_t timeout;    /* for the answer to one request */
	const char *source; /* "keymoat.yaml:12" */
};

struct tool_list {
	const struct tool_spec *const *items;
	size_t count;
};

MUST_USE bool tool_check_name(struct slice name, struct error *error);

/* Returns the name of the tool that this host stands for, or the empty slice for any other host. */
struct slice tool_name_of_host(const struct host *host);

/* Returns NULL if the list has no tool of this name. */
const struct tool_spec *tool_find(struct tool_list tools, struct slice name);
