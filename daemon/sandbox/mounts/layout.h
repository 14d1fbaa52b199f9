/* Decides what goes into a sandbox's view. Call these in the order in which they stand here. */
#pragma once

#include "base/error.h"
#include "daemon/sandbox/mounts/view.h"
#include "policy/policy.h"

/*
 * Paths inside. The home is not where the user's is, so that no mount ever has to be made in a
 * folder where an earlier run could have left a link.
 */
#define LAYOUT_HOME "/keymoat-home"
#define LAYOUT_PROGRAM "/.keymoat/keymoat"
#define LAYOUT_BUNDLE "/.keymoat/bundle.pem"

struct layout {
	struct view view;
	const char *work;      /* the working folder */
	const char *user_home; /* on the host, free of links; "/" if there is none */
};

/* System folders, the working folder, and the sandbox's own `home`. Release the view either way. */
MUST_USE bool layout_begin(struct layout *layout, const char *home, struct error *error);

/* What --ro or --rw names. */
MUST_USE bool layout_add_named(struct layout *layout, const char *path, bool writable,
                               struct error *error);

/* The tools on PATH. Adds the variables that they need to `environment`, each ended by NUL. */
void layout_add_tools(struct layout *layout, struct buffer *environment);

/* PATH without the folders that the sandbox could write or make, for what runs on the host. */
const char *layout_trusted_path(struct layout *layout);

/* Name service, the user's entry, and `bundle` in place of the system's roots. */
void layout_add_settings(struct layout *layout, const char *bundle, const char *user);

/* Masks a file or folder of keymoat's. It is an error to have asked for something in it. */
MUST_USE bool layout_forbid(struct layout *layout, const char *path, struct error *error);

/* Masks the user's credentials, the host's sockets, and for root what only root may read. */
void layout_hide_private(struct layout *layout);

/* Makes read-only what the host's git would run. */
MUST_USE bool layout_protect_git(struct layout *layout, struct error *error);

/* Java's and Chromium's trust, once the bundle and `home` exist. A failure is only a notice. */
void layout_add_stores(struct layout *layout, const char *state, const char *home);

/* The catalogue's files for the sandbox's secrets. `home` exists; variables go as for the tools. */
void layout_add_logins(struct layout *layout, const struct sandbox *sandbox,
                       const struct slice *placeholders, const char *home,
                       struct buffer *environment);

/* In the sandbox, before its command starts: gives the home its copy of Chromium's trust. */
void layout_prepare_home(void);

/* Once the sandbox has ended: disarms what no mount could keep it from creating. */
void layout_clean_git(struct layout *layout);
