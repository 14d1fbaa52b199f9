/* The well-known forges, whose SSH remotes also work over HTTPS. */
#pragma once

#include "base/slice.h"

struct forge {
	const char *ssh, *https; /* the hosts */
	const char *port;        /* for SSH */
};

/* The last has no hosts. */
extern const struct forge forges[];

/*
 * Returns the host that a remote's calls go to under `repo`. It takes "https://user@host/path",
 * "ssh://git@host:22/path" and "git@host:path".
 */
struct slice forge_host_of(struct slice url);
