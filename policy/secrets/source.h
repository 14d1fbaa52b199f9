/* Where a secret's value comes from: its `from` key in the configuration. No value is held here. */
#pragma once

#include "base/error.h"
#include "base/fields.h"
#include "policy/net/target.h"

/* A file's path may start with this variable. The process that reads the file expands it. */
#define SOURCE_CREDENTIALS_VARIABLE "CREDENTIALS_DIRECTORY"
#define SOURCE_CREDENTIALS_PREFIX "$" SOURCE_CREDENTIALS_VARIABLE "/"

enum {
	SOURCE_POINTER_MAX = 255
};

enum source_kind {
	SOURCE_ENV,
	SOURCE_FILE,
	SOURCE_COMMAND,
	SOURCE_VAULT,
	SOURCE_OAUTH,
	SOURCE_GITHUB_APP,
	SOURCE_GOOGLE,
};

struct source_spec {
	enum source_kind kind;
	const char *name;           /* the variable, the absolute path, or the kind's key */
	const char *pointer;        /* a JSON pointer (RFC 6901) to the value, or NULL */
	const char *expiry_pointer; /* in a login's file, a JSON pointer to the expiry; or NULL */
	bool is_npmrc;              /* the file is an .npmrc, and `pointer` is one of its keys */
	bool is_dotenv;             /* `pointer` is a key for redact_pick() */
	bool is_redacted;           /* `run` shows the file with placeholders, instead of masking it */
	const char *root; /* if set, no link may lead the file out of this folder, which ends in / */
	const struct fetch_spec *fetch; /* NULL for a local source: a variable or a file */
};

struct word_list {
	const char **words; /* NULL-ended, if there are any */
	size_t count;
};

/* A source that runs a command or calls an endpoint. Fields that its kind does not use are zero. */
struct fetch_spec {
	struct slice identity; /* equal for two sources if one fetch can serve both */
	int64_t timeout;
	int64_t refresh; /* 0 if it is not set */

	struct word_list command;
	const char *expiry_pointer;

	const char *url;
	const char *path; /* the path in Vault, or the number of a GitHub app's installation */
	const char *vault_namespace;
	const char *client, *subject;
	bool key_in_body;
	struct word_list scopes;  /* for a GitHub app, the repositories */
	struct fields parameters; /* for a GitHub app, the permissions; NUL-ended */

	/* These two are local sources. `name` is NULL if the file does not give one. */
	struct source_spec key;  /* the Vault token, the client secret or the private key */
	struct source_spec seed; /* the first refresh token */
};

/*
 * Returns each local source that `source` reads, counting `index` from 0, and then NULL. For a
 * local source, that is only the source itself.
 */
const struct source_spec *source_input(const struct source_spec *source, size_t index);

/* Parses a URL that a credential may be sent to: HTTPS, or HTTP on loopback. */
MUST_USE bool source_parse_url(struct slice url, struct origin *origin, struct error *error);

bool source_is_loopback(const struct host *host);

/* Like source_parse_url(), but accepts http:// with any host. `path` includes the query. */
MUST_USE bool source_split_url(struct slice url, struct origin *origin, struct slice *path);
