/* Builds the environment variables that send a sandbox's clients through keymoat. */
#pragma once

#include "daemon/ipc/snapshot.h"

struct variable {
	const char *name, *value;
};

/* The zero list is empty and ready. */
struct variables {
	struct arena arena; /* owns the items; their texts may also borrow from the policy */
	struct variable *items;
	size_t count;
};

/* How the clients in a sandbox reach the proxy and find the trust bundle. */
struct proxy_settings {
	struct host proxy_host;
	uint16_t proxy_port;
	bool needs_token;
	const char *bundle_path; /* the other stores are beside it, with other extensions */
	const char *wgetrc_path; /* or NULL */
};

/*
 * Fills in the proxy from `address` ("host:port", with or without http://). If `address` is NULL,
 * it uses the sandbox's own TCP listener, or else a shared one.
 */
MUST_USE bool proxy_settings_find(struct proxy_settings *settings, const struct sandbox *sandbox,
                                  const char *address, struct error *error);

/* Sets only the host and the port. */
MUST_USE bool proxy_settings_parse(struct proxy_settings *settings, const char *address,
                                   struct error *error);

void variables_build(struct variables *variables, const struct sandbox *sandbox,
                     const struct sandbox_credentials *credentials,
                     const struct proxy_settings *settings);
void variables_release(struct variables *variables);
