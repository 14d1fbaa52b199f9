/* Where a service's clients keep their login, both on this machine and inside a sandbox. */
#pragma once

#include "base/buffer.h"
#include "policy/secrets/source.h"

enum {
	LOGIN_SOURCES_MAX = 16
};

enum login_source_kind {
	LOGIN_FROM_FILE,
	LOGIN_FROM_COMMAND,
	LOGIN_FROM_NPM, /* the registry's token in the user's .npmrc */
};

/* A source to try when the secret's variable is not set. */
struct login_source {
	enum login_source_kind kind;
	/* shown to the user; for a file, its path, which starts with ~/, $NAME/ or / */
	const char *text;
	const char *pointer; /* a JSON pointer to the secret in the file or output, or NULL */
	const char *expiry;  /* a JSON pointer to the token's expiry in the file, or NULL */
	struct word_list command;
};

/* A file from which a client in the sandbox takes the placeholder. */
struct login_file {
	const char *name; /* a path below the home, or the variable that holds the file's path */
	bool is_in_home;
	struct slice text; /* may contain <placeholder> and <mirror> */
};

/* A variable that makes a client use the placeholder. */
struct login_variable {
	const char *name, *value;
};

struct login {
	struct login_source *sources;
	size_t source_count;
	struct login_file *files;
	size_t file_count;
	struct login_variable *variables;
	size_t variable_count;
};

/*
 * Adds the file's text, with <placeholder> and <mirror> replaced. `mirror` is a URL, and may be
 * NULL only if login_file_needs_mirror() is false.
 */
void login_file_write(struct buffer *out, const struct login_file *file, struct slice placeholder,
                      const char *mirror);

bool login_file_needs_mirror(const struct login_file *file);
