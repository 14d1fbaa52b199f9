/*
 * The keeper is the daemon's first process. It owns the keys and the configuration, and runs the
 * workers.
 */
#pragma once

#include "daemon/ipc/snapshot.h"

/*
 * Serves until SIGTERM or SIGINT, and returns the exit status: 2 for a bad configuration, 1 for
 * any other failure, which it has printed.
 */
int keeper_serve(const char *config_path);

/*
 * The same for a private daemon (see private.h). It takes over `gathered` and the channel `owner`,
 * and also stops when the other end of that channel is closed.
 */
int keeper_serve_private(struct snapshot *gathered, int owner);
