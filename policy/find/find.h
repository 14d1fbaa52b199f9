/*
 * What a policy needs from the machine besides its file. Only these functions read files and
 * variables for it. What they find is kept as bytes in the policy's input, so it reaches workers.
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
};

struct finding {
	enum finding_kind kind;
	struct slice name, value;
	struct slice place; /* the file or variable that it came from */
};

void finding_add(struct buffer *findings, const struct finding *finding);

/* Takes the next one of this kind from what finding_add() wrote. */
MUST_USE bool finding_next(struct slice *findings, enum finding_kind kind, struct finding *finding);

/* The folder of the user's services, for a policy that names none, or NULL. Free it. */
MUST_USE char *find_services_folder(const char *config_path);

/* A folder that the file did not name may be missing, and may not be in the working folder. */
MUST_USE bool find_services(struct buffer *findings, const char *folder, bool is_named,
                            struct error *error);

/* To find nothing is no error. */
MUST_USE bool find_npm(struct buffer *findings, struct error *error);
MUST_USE bool find_apt(struct buffer *findings, struct error *error);
MUST_USE bool find_conda(struct buffer *findings, struct error *error);

/*
 * Adds the first of the secret's sources that is on this machine and suits `mirror`, which is NULL
 * for the service's own hosts. The value is the source's index in one byte, and for a token in an
 * .npmrc its key. The place is the file, the program, or a variable that the .npmrc names.
 */
void find_login(struct buffer *findings, const char *secret, const struct login *login,
                const char *mirror);
