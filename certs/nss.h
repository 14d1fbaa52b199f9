/* An NSS database that trusts keymoat's CA. Chromium reads a user's own root certificates there. */
#pragma once

#include "base/error.h"

/* The folder's name in the state folder. It has the same layout as ~/.pki. */
#define NSS_FOLDER "bundle.pki"

/*
 * Builds the database in the folder `state`, unless it is up to date. The format is private to NSS,
 * so this runs NSS's certutil. Several processes may call it at once.
 */
MUST_USE bool nss_database_refresh(const char *state, struct error *error);

/*
 * Copies the database, because Chromium opens only one that it can write. Both folders have the
 * layout of NSS_FOLDER. Does nothing if `to` already has the same CA, or if `from` has no database.
 */
MUST_USE bool nss_database_copy(const char *from, const char *to, struct error *error);

/* Whether a browser that reads the database is on PATH. If none is, a failure needs no warning. */
bool nss_has_reader(void);
