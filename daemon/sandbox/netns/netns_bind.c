#include "daemon/sandbox/netns/netns_bind.h"

#include "base/os/file.h"
#include "daemon/io/channel.h"
#include "daemon/io/socket.h"
#include "daemon/sandbox/netns/netns_links.h"
#include "daemon/sandbox/netns/netns_rules.h"

#include <errno.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* No service is assigned 4 or 6, and no server picks a port below 1024 by chance. */
enum {
	TRANSPARENT_PORT = 4,
	SPARE_DNS_PORT = 6
};

/* The type of the child's message. The body is the text of the warning or the error. */
enum outcome {
	OUTCOME_REDIRECTED = 1,
	OUTCOME_PROXY_ONLY,
	OUTCOME_FAILED
};

/* Without root, this first enters the owning user namespace, where its creator has all rights. */
static bool enter(int netns, struct error *error)
{
	/* This child has a copy of the caller's memory, which that user namespace must not read. */
	if (prctl(PR_SET_DUMPABLE, 0) == 0 && setns(netns, CLONE_NEWNET) == 0)
		return true;
	SCOPED(fd_close) int owner = errno == EPERM ? ioctl(netns, NS_GET_USERNS) : -1;
	return (owner >= 0 && setns(owner, CLONE_NEWUSER) == 0 && setns(netns, CLONE_NEWNET) == 0) ||
	       error_set(error, "cannot enter the network namespace: only its owner and root can");
}

static bool bind_one(int *sockets, enum netns_socket which, uint16_t port, struct error *error)
{
	struct endpoint endpoint = {{ADDRESS_V4, {127, 0, 0, 1}}, port};

	fd_close(&sockets[which]);
	sockets[which] = which == NETNS_SOCKET_DNS_UDP ? socket_bind_udp(&endpoint, error)
	                                               : socket_listen_tcp(&endpoint, error);
	return sockets[which] >= 0 || error_prefix(error, "cannot listen on 127.0.0.1:%u", port);
}

static bool bind_dns(int *sockets, uint16_t port, struct error *error)
{
	return bind_one(sockets, NETNS_SOCKET_DNS_TCP, port, error) &&
	       bind_one(sockets, NETNS_SOCKET_DNS_UDP, port, error);
}

static bool bind_all(int *sockets, struct error *error)
{
	/* This port has no fallback, so a second attachment cannot take the first's traffic. */
	if (!bind_one(sockets, NETNS_SOCKET_TRANSPARENT, TRANSPARENT_PORT, error))
		return errno == EADDRINUSE &&
		       error_prefix(error, "the network namespace seems to be attached already");
	return (bind_one(sockets, NETNS_SOCKET_PROXY, NETNS_PROXY_PORT, error) ||
	        bind_one(sockets, NETNS_SOCKET_PROXY, 0, error)) &&
	       (bind_dns(sockets, NETNS_DNS_PORT, error) || bind_dns(sockets, SPARE_DNS_PORT, error));
}

static enum outcome set_up_namespace(int netns, const struct settings *settings, int *sockets,
                                     struct error *error)
{
	if (!enter(netns, error) || !links_check_closed(error) || !links_raise_loopback(error) ||
	    !bind_all(sockets, error))
		return OUTCOME_FAILED;
	/*
	 * Without the redirect, the route would only deliver outside addresses to the sandbox
	 * itself.
	 */
	if (!rules_install(TRANSPARENT_PORT, socket_own_endpoint(sockets[NETNS_SOCKET_DNS_UDP]).port,
	                   settings, error))
		return OUTCOME_PROXY_ONLY;
	return links_route_all_to_loopback(error) ? OUTCOME_REDIRECTED : OUTCOME_FAILED;
}

_Noreturn static void run_child(int netns, const struct settings *settings, int channel)
{
	struct packet packet = {.fds = {-1, -1, -1, -1}};
	struct error error = {0};

	packet.type = (uint8_t)set_up_namespace(netns, settings, packet.fds, &error);
	packet.body = slice_of(error.text);
	packet.fd_count = packet.type == OUTCOME_FAILED ? 0 : NETNS_SOCKET_COUNT;
	_exit(packet_send(channel, &packet) ? EXIT_SUCCESS : EXIT_FAILURE);
}

static bool receive_sockets(int channel, struct netns_sockets *bound, struct error *error)
{
	char storage[CHANNEL_BODY_MAX];
	struct packet packet;

	if (!packet_receive(channel, &storage, &packet))
		return error_set_errno(error, "the process that binds the sockets gave no answer");
	if (packet.fd_count != NETNS_SOCKET_COUNT)
		return error_set(error, "%.*s", SLICE_ARGS(packet.body));
	memcpy(bound->sockets, packet.fds, sizeof bound->sockets);
	bound->socket_count = NETNS_SOCKET_COUNT;
	bound->proxy_port = socket_own_endpoint(bound->sockets[NETNS_SOCKET_PROXY]).port;
	bound->redirected = packet.type == OUTCOME_REDIRECTED;
	if (!bound->redirected)
		error_write(&bound->warning,
		            "only clients that use the proxy will work, since nftables NAT is not "
		            "available: %.*s",
		            SLICE_ARGS(packet.body));
	return true;
}

bool netns_identify(int netns, uint64_t *inode, struct error *error)
{
	struct stat theirs, ours;

	if (ioctl(netns, NS_GET_NSTYPE) != CLONE_NEWNET || fstat(netns, &theirs) < 0)
		return error_set(error, "it is not a network namespace");
	if (stat("/proc/self/ns/net", &ours) < 0)
		return error_set_errno(error, "cannot read /proc/self/ns/net");
	*inode = theirs.st_ino;
	return theirs.st_ino != ours.st_ino ||
	       error_set(error, "it has no network namespace of its own, but shares keymoat's");
}

static bool bind_in_child(int netns, const struct settings *settings, struct netns_sockets *bound,
                          struct error *error)
{
	int pair[2];

	*bound = (struct netns_sockets){0};
	if (!netns_identify(netns, &bound->netns, error))
		return false;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return error_set_errno(error, "cannot make a channel to a child");
	SCOPED(fd_close) int ours = pair[0];
	SCOPED(fd_close) int theirs = pair[1];

	pid_t child = fork();
	if (child < 0)
		return error_set_errno(error, "cannot start a child");
	if (child == 0)
		run_child(netns, settings, theirs);
	fd_close(&theirs);
	bool succeeded = receive_sockets(ours, bound, error);
	TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	return succeeded;
}

bool netns_bind(int netns, struct netns_sockets *bound, struct error *error)
{
	return bind_in_child(netns, &(struct settings){0}, bound, error);
}

static bool check_ports(const struct netns_sockets *bound, const struct settings *settings,
                        enum setting_id id, struct error *error)
{
	SETTINGS_EACH (port, settings, id)
		for (size_t i = 0; i < bound->socket_count; i++)
			if (socket_own_endpoint(bound->sockets[i]).port == setting_ports(port).inside)
				return error_set(error, "cannot %s port %u: in the sandbox it is keymoat's own",
				                 setting_specs[id].name, setting_ports(port).inside);
	return true;
}

bool netns_bind_for_run(int netns, const struct settings *settings, struct netns_sockets *bound,
                        struct error *error)
{
	if (!bind_in_child(netns, settings, bound, error))
		return false;
	if (!bound->redirected && settings_last(settings, SETTING_FORWARD))
		return error_set(error, "cannot forward a port: %s", bound->warning.text);
	return check_ports(bound, settings, SETTING_PUBLISH, error) &&
	       check_ports(bound, settings, SETTING_FORWARD, error);
}

void netns_sockets_release(struct netns_sockets *bound)
{
	while (bound->socket_count)
		fd_close(&bound->sockets[--bound->socket_count]);
}
