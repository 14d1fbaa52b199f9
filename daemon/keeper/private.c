#include "daemon/keeper/private.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "daemon/keeper/keeper.h"
#include "daemon/keeper/owner_link.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The keeper gets its own session, so that it receives no signal meant for the command. */
static _Noreturn void become_keeper(struct snapshot *gathered, const char *path, int channel)
{
	int null = open("/dev/null", O_RDWR);

	if (setsid() < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0 ||
	    dup2(channel, CHILD_CHANNEL_FD) < 0 || setenv("PATH", path, 1) < 0)
		_exit(EXIT_FAILURE);
	closefrom(CHILD_CHANNEL_FD + 1);
	_exit(keeper_serve_private(gathered, CHILD_CHANNEL_FD));
}

bool private_start(struct private_daemon *daemon, struct snapshot *gathered, const char *path,
                   struct error *error)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return error_set_errno(error, "cannot make a channel to the daemon");
	daemon->channel = pair[0];
	daemon->pid = fork();
	if (daemon->pid == 0)
		become_keeper(gathered, path, pair[1]);
	fd_close(&pair[1]);
	return daemon->pid > 0 || error_set_errno(error, "cannot start the daemon");
}

/* Receives a message of this type. If none comes, the daemon has already printed why. */
static bool expect(const struct private_daemon *daemon, enum private_message type,
                   struct buffer *body, struct error *error)
{
	char storage[CHANNEL_BODY_MAX];
	struct packet packet;

	if (!packet_receive(daemon->channel, &storage, &packet) || packet.type != type)
		return error_set(error, "the daemon did not start, so nothing was run");
	if (body)
		buffer_add(body, packet.body);
	return true;
}

bool private_await(const struct private_daemon *daemon, struct snapshot *gathered,
                   struct error *error)
{
	const struct sandbox *sandbox = gathered->policy->private_sandbox;

	for (size_t i = 0; i < sandbox->secret_count; i++) {
		SCOPED(buffer_release) struct buffer body = buffer_growing(CHANNEL_BODY_MAX);
		if (!expect(daemon, TO_OWNER_PLACEHOLDER, &body, error))
			return false;
		gathered->sandbox_credentials[sandbox->index].placeholders[i] =
			arena_copy(&gathered->arena, buffer_slice(&body));
	}
	return expect(daemon, TO_OWNER_STARTED, NULL, error);
}

void private_add_tool(const struct private_daemon *daemon, const char *name, int channel)
{
	(void)!packet_send(daemon->channel,
	                   &(struct packet){FROM_OWNER_TOOL, slice_of(name), {channel}, 1});
}

bool private_attach(const struct private_daemon *daemon, const int *sockets, uint64_t netns,
                    const char *run, const char *project, struct error *error)
{
	SCOPED(buffer_release) struct buffer body = buffer_growing(CHANNEL_BODY_MAX);
	struct packet packet = {.type = FROM_OWNER_ATTACH, .fd_count = NETNS_SOCKET_COUNT};

	buffer_add_number(&body, netns, 8);
	buffer_add_counted(&body, slice_of(run), 1);
	buffer_add_counted(&body, slice_of(project), 2);
	packet.body = buffer_slice(&body);
	memcpy(packet.fds, sockets, NETNS_SOCKET_COUNT * sizeof *sockets);
	/* If the daemon has ended, expect() reports that. */
	if (!packet_send(daemon->channel, &packet) && errno != EPIPE)
		return error_set_errno(error, "cannot hand the sandbox to the daemon");
	return expect(daemon, TO_OWNER_ATTACHED, NULL, error);
}

void private_record_end(const struct private_daemon *daemon, const char *run, struct slice detail)
{
	SCOPED(buffer_release) struct buffer body = buffer_growing(CHANNEL_BODY_MAX);

	buffer_add_counted(&body, slice_of(run), 1);
	buffer_add_counted(&body, detail, 2);
	(void)!packet_send(daemon->channel,
	                   &(struct packet){.type = FROM_OWNER_END, .body = buffer_slice(&body)});
}

void private_stop(struct private_daemon *daemon)
{
	/* With a message unread, closing would look like an error to the daemon. */
	shutdown(daemon->channel, SHUT_WR);
	if (daemon->pid > 0)
		TEMP_FAILURE_RETRY(waitpid(daemon->pid, NULL, 0));
	fd_close(&daemon->channel);
	daemon->pid = 0;
}
