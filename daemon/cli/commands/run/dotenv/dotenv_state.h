/* The files with secrets in a run's project. Only the modules of this folder change them. */
#pragma once

#include "daemon/cli/commands/run/run_state.h"
#include "policy/dotenv/redact.h"

struct dotenv_file {
	const char *path;  /* free of links */
	const char *link;  /* another path by which it was found, or NULL */
	const char *label; /* for messages */
	enum redact_format format;
	bool is_redacted; /* otherwise the sandbox can read it */
	bool is_offered; /* any of its secrets may be brokered, not only those that name it in `from` */
	bool is_original; /* no earlier sandbox can have written it */
	struct slice text;
	struct found_secret *secrets;
	const char *fault; /* why it cannot be shown, or NULL */
	struct dotenv_file *next;
};

struct dotenv {
	struct arena arena; /* holds real values, and is wiped */
	struct redact_names names;
	struct dotenv_file *files; /* of two values for one name, the earlier file's is brokered */
	struct table paths;        /* the same files */

	struct table stored;   /* the items of the project store: digests and paths */
	struct table accepted; /* the digests of the values that the user has just accepted */
	struct table declined; /* the digests of the values that the user did not accept */
};
