/* The state of one run, which the modules that prepare it share. */
#pragma once

#include "daemon/cli/command.h"
#include "daemon/draft/draft.h"
#include "daemon/keeper/private.h"
#include "daemon/sandbox/git/repository.h"
#include "daemon/sandbox/limits/limiter.h"
#include "daemon/sandbox/run/session.h"
#include "daemon/state/project_store.h"

struct run_git {
	struct repository repository;
	const char *folder; /* in the state folder, for this run alone; made when it is needed */
	struct config_copy *copies;
};

struct run {
	const struct invocation *invocation;
	const struct run_plan *plan;
	struct arena arena;
	const char *id;
	int64_t started; /* wall-clock time */
	char *work, *config, *state;
	struct project project;
	const char *home; /* the sandbox's, on the host */

	struct snapshot *snapshot;       /* holds no secret values or keys */
	const struct settings *settings; /* from the options and the sandbox's keys together */
	struct dotenv *dotenv; /* the project's files with secrets: see dotenv/dotenv_state.h */
	struct private_daemon daemon;
	struct layout layout;
	struct draft draft; /* its name is NULL without --draft */
	struct run_git git;
	struct buffer environment;
	struct limiter limiter;
	struct jail jail;
	pid_t launchers[SANDBOX_TOOLS_MAX]; /* see tools/tool_launcher.h */
	size_t launcher_count;
	struct remasker remasker;
};
