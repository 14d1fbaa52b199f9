/* Where a secret's value comes from: a `from` in the file. It never holds a value. */
#pragma once

#include "base/error.h"
#include "base/fields.h"
#include "policy/net/target.h"

/* A file's name may start so. The process that reads the file expands it. */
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
	const char *name;               /* the variable, the absolute path, or the kind's key */
	const char *pointer;            /* to a field of the JSON that it yields (RFC 6901); or NULL */
	bool is_npmrc;                  /* the file is no JSON, and `pointer` is one of its keys */
	const struct fetch_spec *fetch; /* NULL for a variable or a file, which are called local */
};

struct word_list {
	const char **words; /* NULL-ended, if there are any */
	size_t count;
};

/* A source that runs a command or calls an endpoint. What a kind does not use is zero. */
struct fetch_spec {
	struct slice identity; /* equal where one fetch can serve both */
	int64_t timeout;
	int64_t refresh; /* 0 if it is not set */

	struct word_list command;
	const char *expiry_pointer;

	const char *url;
	const char *path; /* in Vault; or the number of an app's installation */
	const char *vault_namespace;
	const char *client, *subject;
	bool key_in_body;
	struct word_list scopes;  /* or an installation's repositories */
	struct fields parameters; /* or its permissions; NUL-ended */

	/* Local. One that is not given has no name. */
	struct source_spec key;  /* the Vault token, the client secret or the private key */
	struct source_spec seed; /* the first refresh token */
};

/* The local sources that this one reads, from `index` 0 until NULL. A local one reads itself. */
const struct source_spec *source_input(const struct source_spec *source, size_t index);

/* Takes a URL that a credential may be sent to: HTTPS, or HTTP on this machine. */
MUST_USE bool source_parse_url(struct slice url, struct origin *origin, struct error *error);

bool source_is_loopback(const struct host *host);

/* The same for a URL that may have http:// with any host. `path` includes the query. */
MUST_USE bool source_split_url(struct slice url, struct origin *origin, struct slice *path);
