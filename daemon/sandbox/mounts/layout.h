/* Decides which files and folders a sandbox sees. Call these functions in the order listed. */
#pragma once

#include "base/error.h"
#include "daemon/sandbox/mounts/overlayfs.h"
#include "daemon/sandbox/mounts/view.h"
#include "policy/policy.h"

/*
 * Paths inside the sandbox. The home has a different path from the user's, so that nothing ever has
 * to be mounted in a folder where an earlier run could have left a symbolic link.
 */
#define LAYOUT_HOME "/keymoat-home"
#define LAYOUT_PROGRAM "/.keymoat/keymoat"
#define LAYOUT_GIT "/.keymoat/git" /* the sandbox's own copies of files that git needs */
#define LAYOUT_BUNDLE "/.keymoat/bundle.pem"

struct layout_path {
	const struct layout_path *next;
	const char *path;
};

struct layout {
	struct view view;
	const char *work;             /* the working folder */
	const char *user_home;        /* on the host, free of links; "/" if there is none */
	uint64_t scratch_size;        /* of /tmp and each other scratch folder, or 0 for no limit */
	struct overlayfs overlays[2]; /* mounted in this order */

	/* For layout_protect_git(). */
	const char *git_folder;                /* the project's, wherever it is; or NULL */
	bool protects_links;                   /* instead of refusing them */
	const struct layout_path *git_configs; /* the configuration files that it has found */
};

/* Adds the system folders, the working folder and `home`. Release the view even after a failure. */
MUST_USE bool layout_begin(struct layout *layout, const char *home, struct error *error);

/* Adds a path that --ro or --rw names. */
MUST_USE bool layout_add_named(struct layout *layout, const char *path, bool writable,
                               struct error *error);

/* Adds the tools on PATH. Appends the variables that they need to `environment`, NUL-terminated. */
void layout_add_tools(struct layout *layout, struct buffer *environment);

/* Returns a PATH for programs on the host, without folders that the sandbox can write or create. */
const char *layout_trusted_path(struct layout *layout);

/* Adds the name service files and the user's passwd entry. `bundle` replaces the system's roots. */
void layout_add_settings(struct layout *layout, const char *bundle, const char *user);

/* Masks one of keymoat's own files or folders. Fails if the user asked to see something in it. */
MUST_USE bool layout_forbid(struct layout *layout, const char *path, struct error *error);

/* Masks the user's credentials and the host's sockets, and, under root, what only root may read. */
void layout_hide_private(struct layout *layout);

/* Makes git's hooks and configuration read-only, because the host's git runs what they contain. */
MUST_USE bool layout_protect_git(struct layout *layout, struct error *error);

/*
 * Adds the trust stores of Java and Chromium. The bundle and `home` must exist. A failure only
 * prints a notice.
 */
void layout_add_stores(struct layout *layout, const char *state, const char *home);

/*
 * Adds the login files that the catalogue lists for the sandbox's secrets, and appends their
 * variables to `environment`. `home` must exist.
 */
void layout_add_logins(struct layout *layout, const struct sandbox *sandbox,
                       const struct slice *placeholders, const char *home,
                       struct buffer *environment);

/*
 * Appends `text` to the login file that `variable` names. If no login has made that file, it starts
 * with `start`, and the variable is appended to `environment`.
 */
void layout_extend_named_file(struct layout *layout, const char *variable, const char *start,
                              const char *text, struct buffer *environment);

/* Copies Chromium's trust store into the home. Call it in the sandbox, before the command runs. */
void layout_prepare_home(void);

/* After the sandbox ends, removes a dangerous git file that no mount could have prevented. */
void layout_clean_git(struct layout *layout);
