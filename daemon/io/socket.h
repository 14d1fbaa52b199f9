/*
 * Socket functions that take keymoat's own address type. Every descriptor is non-blocking and
 * close-on-exec.
 */
#pragma once

#include "base/error.h"
#include "policy/net/address.h"

#include <sys/socket.h>

socklen_t socket_address_of(const struct endpoint *endpoint, struct sockaddr_storage *address);

/* Returns the zero endpoint for any family other than IPv4 and IPv6. */
struct endpoint socket_endpoint_of(const struct sockaddr_storage *address);

MUST_USE int socket_listen_tcp(const struct endpoint *endpoint, struct error *error);

MUST_USE int socket_bind_udp(const struct endpoint *endpoint, struct error *error);

/*
 * Replaces an existing file only if it is a socket with no listener. The path may have any length.
 */
MUST_USE int socket_listen_unix(const char *path, mode_t mode, struct error *error);

/* Connects before it returns. A failure sets errno. */
MUST_USE int socket_connect_unix(const char *path);

/* Begins to connect. The socket becomes writable when socket_result() knows the outcome. */
MUST_USE int socket_connect_tcp(const struct endpoint *endpoint);

/* Returns 0 if the socket is connected, EINPROGRESS if not yet, or else the error. */
int socket_result(int fd);

/* Whether this is an address of this machine. It asks the routing table, and sends nothing. */
bool socket_is_local(const struct endpoint *endpoint);

bool socket_is_datagram(int fd);

/* The socket's own address; zero for a Unix socket. */
struct endpoint socket_own_endpoint(int fd);

/* Where a connection was going before the kernel redirected it here; zero if it came directly. */
struct endpoint socket_original_destination(int fd);

/*
 * Raises the descriptor limit to its maximum, for this process and its children. After this, no
 * connection gets one of the last few descriptors, which are reserved for messages from the keeper.
 */
void socket_claim_descriptors(void);

/* Returns a new connection's `fd`. If it is a reserved one, closes it and fails with EMFILE. */
MUST_USE int socket_admit(int fd);
