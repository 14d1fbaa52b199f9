/*
 * Finds what a policy needs from this machine besides its file: service files, mirrors and logins.
 * Only these functions read files and variables during loading. Their findings are stored as bytes
 * in the policy's input, so that workers get them too.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "policy/secrets/login.h"

enum finding_kind {
	FINDING_SERVICE, /* a name and a file's text */
	FINDING_NPM,     /* a variable's name and a URL; the main registry comes first */
	FINDING_APT,     /* a URL */
	FINDING_CONDA,   /* a variable's name and a URL */
	FINDING_LOGIN,   /* a secret's name, and what find_login() says of it */
	FINDING_INCLUDE, /* a file's text, which is empty for a folder that was searched */
};

struct finding {
	enum finding_kind kind;
	struct slice name, value;
	struct slice place; /* the file or variable that it came from */
};

void finding_add(struct buffer *findings, const struct finding *finding);

/* Takes the next finding of this kind from the bytes that finding_add() wrote. */
MUST_USE bool finding_next(struct slice *findings, enum finding_kind kind, struct finding *finding);

/* Returns the default folder of the user's services, or NULL. The caller frees it. */
MUST_USE char *find_services_folder(const char *config_path);

/* Fails if an agent could have written a default folder that is not in the usual place. */
MUST_USE bool find_services_check(const char *folder, bool (*is_writable)(const char *path),
                                  struct error *error);

/*
 * `is_named` says that the configuration names the folder. Otherwise the folder need not exist, and
 * is refused if it is in the working folder.
 */
MUST_USE bool find_services(struct buffer *findings, const char *folder, bool is_named,
                            struct error *error);

/*
 * Adds the files that match an absolute pattern, in the order of their names, except for the file
 * `including`. A pattern with a wildcard may match nothing, but its folder must exist.
 */
MUST_USE bool find_includes(struct buffer *findings, const char *pattern, const char *including,
                            struct error *error);

/* These add the mirrors in each tool's settings. Finding none is not an error. */
MUST_USE bool find_npm(struct buffer *findings, struct error *error);
MUST_USE bool find_apt(struct buffer *findings, struct error *error);
MUST_USE bool find_conda(struct buffer *findings, struct error *error);

/*
 * Adds the first of the secret's login sources that exists on this machine and suits `mirror`,
 * which is NULL for the service's own hosts. The finding's value is the source's index in one byte,
 * followed by the key if the token is in an .npmrc. Its place is the file, the program, or a
 * variable that the .npmrc names.
 */
void find_login(struct buffer *findings, const char *secret, const struct login *login,
                const char *mirror);
