/* The listening sockets. The keeper holds them, so that they outlast any worker and any reload. */
#pragma once

#include "policy/policy.h"

/* The zero value has no sockets. */
struct ports {
	struct table by_address;
};

/* Opens the policy's listeners that are not open yet. Call ports_keep() afterwards. */
MUST_USE bool ports_open(struct ports *ports, const struct policy *policy, struct error *error);

/* These open and close a single listener. */
MUST_USE bool ports_add(struct ports *ports, const struct listener_spec *listener,
                        struct error *error);
void ports_drop(struct ports *ports, const struct listener_spec *listener);

/* Closes every socket that this policy does not use. With NULL it closes all. */
void ports_keep(struct ports *ports, const struct policy *policy);

/* A DNS listener on an IP address has a socket of each kind. */
enum transport {
	TRANSPORT_STREAM,
	TRANSPORT_DATAGRAM,
	TRANSPORT_COUNT
};

/* Returns a borrowed descriptor, or -1 if the socket is not open. */
int ports_socket(const struct ports *ports, const struct listener_spec *listener,
                 enum transport transport);
