/* The listening sockets. The keeper holds them, so that they outlast any worker and any reload. */
#pragma once

#include "policy/policy.h"

/* The zero value has none. */
struct ports {
	struct table by_address;
};

/* Opens those of the file's listeners that are not open. Follow it with ports_keep(). */
MUST_USE bool ports_open(struct ports *ports, const struct policy *policy, struct error *error);

/* Opens or closes one. */
MUST_USE bool ports_add(struct ports *ports, const struct listener_spec *listener,
                        struct error *error);
void ports_drop(struct ports *ports, const struct listener_spec *listener);

/* Closes all but this policy's, which may be NULL. */
void ports_keep(struct ports *ports, const struct policy *policy);

/* A DNS listener on an IP address has one of each. */
enum transport {
	TRANSPORT_STREAM,
	TRANSPORT_DATAGRAM,
	TRANSPORT_COUNT
};

/* Borrowed; -1 if it is not open. */
int ports_socket(const struct ports *ports, const struct listener_spec *listener,
                 enum transport transport);
