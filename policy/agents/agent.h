/* A coding agent, as its agent file describes it. Each path in it starts with "~/". */
#pragma once

#include "base/arena.h"
#include "policy/secrets/source.h"

#define AGENTS_FOLDER "agents.d"

/* A field of a JSON file in which the agent keeps a key. */
struct agent_key_source {
	const char *path, *pointer;
};

struct agent_login {
	const char *secret, *use;
	const char *method; /* the agent's own name for this kind of login, or NULL */
	struct agent_key_source *sources;
	size_t source_count;
	struct word_list renew; /* the command that renews the login on the host; may be empty */
	int64_t renew_before;   /* how long before the expiry that command starts to renew */
};

enum agent_format {
	AGENT_FORMAT_NONE, /* any other file, or a folder */
	AGENT_FORMAT_JSON,
	AGENT_FORMAT_TOML,
};

/* How an entry of the MCP list names its program. */
enum agent_mcp_style {
	AGENT_MCP_COMMAND_AND_ARGS, /* {"command": "a", "args": ["b"]} */
	AGENT_MCP_COMMAND_LIST,     /* {"type": "local", "command": ["a", "b"]} */
};

/* A file or folder of the user's that the sandbox gets a copy of. */
struct agent_file {
	const char *path;
	enum agent_format format;
	struct word_list only, drop; /* each is keys with slashes between them */
	struct word_list set;        /* JSON objects to merge in */
	const char *mcp_key;         /* the top-level key of the MCP list, or NULL */
	enum agent_mcp_style mcp_style;
};

/* A variable that names the folder which takes the place of the first fitting prefix. */
struct agent_move {
	const char *variable;
	struct word_list prefixes;
};

struct agent {
	const char *name, *summary;
	const char *path;             /* of the user's file; NULL if it is built in */
	const char *install, *log_in; /* commands to tell the user of, or NULL */
	struct word_list command, use, allow, quiet, env;
	struct agent_login *logins;
	size_t login_count;
	bool takes_every_login;
	struct agent_file *files;
	size_t file_count;
	struct agent_move *moves;
	size_t move_count;
};

/* Returns the folder of the user's agent files, or NULL. `config` is NULL if there is no file. */
MUST_USE const char *agent_folder(const char *config, struct arena *arena);

/* Reads the user's file for this agent from `folder`, which may be NULL, or the built-in one. */
MUST_USE const struct agent *agent_find(const char *name, const char *folder, struct arena *arena,
                                        struct error *error);

/* Parses an agent file. An error starts "PATH:LINE: ". */
MUST_USE struct agent *agent_load(struct slice text, const char *path, struct arena *arena,
                                  struct error *error);

/* Returns where one of the agent's paths is on the host, or NULL if there is no home folder. */
MUST_USE const char *agent_host_path(const struct agent *agent, const char *path,
                                     struct arena *arena);
