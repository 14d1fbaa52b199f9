#include "daemon/io/socket.h"

#include "base/memory.h"
#include "base/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* After <netinet/in.h>, whose definitions it would otherwise repeat. */
#include <linux/netfilter_ipv4.h>

enum {
	SPARE_DESCRIPTORS = 16
};

static rlim_t first_spare = RLIM_INFINITY;

void socket_claim_descriptors(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
		return;
	limit.rlim_cur = limit.rlim_max;
	if (setrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur > 2 * SPARE_DESCRIPTORS)
		first_spare = limit.rlim_cur - SPARE_DESCRIPTORS;
}

/* The kernel gives out the lowest free number, so a high one means that all below are taken. */
int socket_admit(int fd)
{
	if (fd >= 0 && (rlim_t)fd >= first_spare) {
		fd_close(&fd);
		errno = EMFILE;
	}
	return fd;
}

socklen_t socket_address_of(const struct endpoint *endpoint, struct sockaddr_storage *address)
{
	if (endpoint->address.family == ADDRESS_V4) {
		struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = htons(endpoint->port)};
		memcpy(&v4.sin_addr, endpoint->address.bytes, sizeof v4.sin_addr);
		memcpy(address, &v4, sizeof v4);
		return sizeof v4;
	}
	struct sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_port = htons(endpoint->port)};
	memcpy(&v6.sin6_addr, endpoint->address.bytes, sizeof v6.sin6_addr);
	memcpy(address, &v6, sizeof v6);
	return sizeof v6;
}

struct endpoint socket_endpoint_of(const struct sockaddr_storage *address)
{
	struct endpoint endpoint = {0};

	if (address->ss_family == AF_INET) {
		struct sockaddr_in v4;
		memcpy(&v4, address, sizeof v4);
		endpoint = (struct endpoint){.address.family = ADDRESS_V4, .port = ntohs(v4.sin_port)};
		memcpy(endpoint.address.bytes, &v4.sin_addr, sizeof v4.sin_addr);
	} else if (address->ss_family == AF_INET6) {
		struct sockaddr_in6 v6;
		memcpy(&v6, address, sizeof v6);
		endpoint = (struct endpoint){.address.family = ADDRESS_V6, .port = ntohs(v6.sin6_port)};
		memcpy(endpoint.address.bytes, &v6.sin6_addr, sizeof v6.sin6_addr);
	}
	return endpoint;
}

static bool set_option(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof value) == 0;
}

/* Accepted sockets inherit these options. Keep-alive probes notice a peer that vanished. */
static int open_tcp(int family)
{
	SCOPED(fd_close) int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || !set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1) ||
	    !set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1) ||
	    !set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, 60))
		return -1;
	return fd_steal(&fd);
}

static bool bind_endpoint(int fd, const struct endpoint *endpoint)
{
	struct sockaddr_storage address;
	socklen_t length = socket_address_of(endpoint, &address);

	return (address.ss_family == AF_INET || set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 1)) &&
	       bind(fd, (struct sockaddr *)&address, length) == 0;
}

static int family_of(const struct endpoint *endpoint)
{
	return endpoint->address.family == ADDRESS_V4 ? AF_INET : AF_INET6;
}

int socket_listen_tcp(const struct endpoint *endpoint, struct error *error)
{
	SCOPED(fd_close) int fd = open_tcp(family_of(endpoint));

	if (fd >= 0 && set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) && bind_endpoint(fd, endpoint) &&
	    listen(fd, SOMAXCONN) == 0)
		return fd_steal(&fd);
	error_set(error, "%s", strerror(errno));
	return -1;
}

int socket_bind_udp(const struct endpoint *endpoint, struct error *error)
{
	SCOPED(fd_close)
	int fd = socket(family_of(endpoint), SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd >= 0 && bind_endpoint(fd, endpoint))
		return fd_steal(&fd);
	error_set(error, "%s", strerror(errno));
	return -1;
}

/*
 * A path that is too long for an address is reached through `*folder`. Keep that descriptor open
 * while the address is in use.
 */
static bool unix_address_of(const char *path, struct sockaddr_un *address, int *folder)
{
	const size_t room = sizeof address->sun_path;

	*address = (struct sockaddr_un){.sun_family = AF_UNIX};
	if ((size_t)snprintf(address->sun_path, room, "%s", path) < room)
		return true;

	SCOPED(memory_release) char *copy = slice_duplicate(slice_of(path));
	const char *slash = strrchr(path, '/');
	*folder = open(dirname(copy), O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (*folder < 0)
		return false;
	errno = ENAMETOOLONG;
	return slash &&
	       (size_t)snprintf(address->sun_path, room, "/proc/self/fd/%d%s", *folder, slash) < room;
}

int socket_connect_unix(const char *path)
{
	SCOPED(fd_close) int folder = -1;
	SCOPED(fd_close) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct sockaddr_un address;

	if (fd < 0 || !unix_address_of(path, &address, &folder) ||
	    connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
		return -1;
	return fd_steal(&fd);
}

static void remove_if_stale(const char *path)
{
	struct stat status;

	if (lstat(path, &status) < 0 || !S_ISSOCK(status.st_mode))
		return;
	SCOPED(fd_close) int probe = socket_connect_unix(path);
	if (probe < 0 && errno == ECONNREFUSED)
		unlink(path);
}

int socket_listen_unix(const char *path, mode_t mode, struct error *error)
{
	SCOPED(fd_close) int folder = -1;
	SCOPED(fd_close) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct sockaddr_un address;

	remove_if_stale(path);
	/* Linux gives the file the socket's own mode, less the umask. */
	if (fd >= 0 && fchmod(fd, mode) == 0 && unix_address_of(path, &address, &folder) &&
	    bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, SOMAXCONN) == 0)
		return fd_steal(&fd);
	error_set(error, "%s", strerror(errno));
	return -1;
}

int socket_connect_tcp(const struct endpoint *endpoint)
{
	struct sockaddr_storage address;
	socklen_t length = socket_address_of(endpoint, &address);
	SCOPED(fd_close) int fd = socket_admit(open_tcp(address.ss_family));

	if (fd < 0 || (connect(fd, (struct sockaddr *)&address, length) < 0 && errno != EINPROGRESS))
		return -1;
	return fd_steal(&fd);
}

int socket_result(int fd)
{
	struct sockaddr_storage peer;
	socklen_t peer_length = sizeof peer, result_length = sizeof(int);
	int result = 0;

	if (getpeername(fd, (struct sockaddr *)&peer, &peer_length) == 0)
		return 0;
	if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &result, &result_length) < 0)
		return errno;
	return result ? result : EINPROGRESS;
}

bool socket_is_local(const struct endpoint *endpoint)
{
	struct endpoint plain = {address_unmap(&endpoint->address), 0};
	struct sockaddr_storage address;
	socklen_t length = socket_address_of(&plain, &address);
	SCOPED(fd_close) int fd = socket(address.ss_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	/*
	 * Only a local address can be bound. After any other error, assume that it is local, which
	 * makes the address guard refuse it.
	 */
	return fd < 0 || bind(fd, (struct sockaddr *)&address, length) == 0 || errno != EADDRNOTAVAIL;
}

bool socket_is_datagram(int fd)
{
	int type = 0;
	socklen_t length = sizeof type;

	return getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &length) == 0 && type == SOCK_DGRAM;
}

struct endpoint socket_own_endpoint(int fd)
{
	struct sockaddr_storage address = {0};
	socklen_t length = sizeof address;

	getsockname(fd, (struct sockaddr *)&address, &length);
	return socket_endpoint_of(&address);
}

struct endpoint socket_original_destination(int fd)
{
	struct endpoint own = socket_own_endpoint(fd);
	struct sockaddr_storage address = {0};
	socklen_t length = sizeof address;

	/* IPv6 gives the option the same number. */
	if (getsockopt(fd, own.address.family == ADDRESS_V4 ? SOL_IP : SOL_IPV6, SO_ORIGINAL_DST,
	               &address, &length) < 0)
		return (struct endpoint){0};
	struct endpoint original = socket_endpoint_of(&address);
	bool is_own = original.port == own.port && address_equal(&original.address, &own.address);
	return is_own ? (struct endpoint){0} : original;
}
