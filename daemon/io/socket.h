/* Sockets by keymoat's own address type. Every descriptor is non-blocking and close-on-exec. */
#pragma once

#include "base/error.h"
#include "policy/net/address.h"

#include <sys/socket.h>

socklen_t socket_address_of(const struct endpoint *endpoint, struct sockaddr_storage *address);

/* The zero endpoint for anything but IPv4 and IPv6. */
struct endpoint socket_endpoint_of(const struct sockaddr_storage *address);

MUST_USE int socket_listen_tcp(const struct endpoint *endpoint, struct error *error);

MUST_USE int socket_bind_udp(const struct endpoint *endpoint, struct error *error);

/* Replaces a socket that nobody listens on, and nothing else. The path may be of any length. */
MUST_USE int socket_listen_unix(const char *path, mode_t mode, struct error *error);

/* The connection is made or has failed on return; errno says why. */
MUST_USE int socket_connect_unix(const char *path);

/* Begins to connect. The socket becomes writable when socket_result() knows the outcome. */
MUST_USE int socket_connect_tcp(const struct endpoint *endpoint);

/* 0 if connected, EINPROGRESS if not yet, or why it failed. */
int socket_result(int fd);

/* Whether this is an address of this machine. It asks the routing table, and sends nothing. */
bool socket_is_local(const struct endpoint *endpoint);

bool socket_is_datagram(int fd);

/* The socket's own address; zero for a Unix socket. */
struct endpoint socket_own_endpoint(int fd);

/* Where a connection was going before the kernel redirected it here; zero if it came directly. */
struct endpoint socket_original_destination(int fd);

/*
 * Raises the limit on descriptors as far as it goes, for this process and its children. From then
 * on no connection gets one of the last few, which are left for messages from the keeper.
 */
void socket_claim_descriptors(void);

/* Passes on a new connection's descriptor, unless it is one of those: then errno is EMFILE. */
MUST_USE int socket_admit(int fd);
