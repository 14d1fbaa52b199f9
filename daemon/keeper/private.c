#include "daemon/keeper/private.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "daemon/keeper/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum private_message {
	TO_OWNER_PLACEHOLDER = 1, /* one for each secret of the sandbox, in order */
	TO_OWNER_STARTED,
	FROM_OWNER_ATTACH, /* the namespace's inode, the run's id; the planted sockets */
	TO_OWNER_ATTACHED,
};

static struct keeper *keeper_of(struct channel *channel)
{
	return CONTAINER_OF(channel, struct keeper, owner_link.channel);
}

static void on_attached(struct sync_waiter *waiter)
{
	struct keeper *keeper = CONTAINER_OF(waiter, struct keeper, owner_link.attached);

	if (keeper->phase != KEEPER_STOPPING)
		channel_send(&keeper->owner_link.channel, &(struct packet){.type = TO_OWNER_ATTACHED});
}

static bool on_attach(struct channel *channel, struct reader *body, int *fds)
{
	struct keeper *keeper = keeper_of(channel);
	uint64_t netns = reader_number(body, 8);
	SCOPED(memory_release) char *run = slice_duplicate(reader_counted(body, 1));
	const struct attachment_terms terms = {
		.sandbox = keeper->snapshot->policy->private_sandbox->name,
		.run = run,
		.sockets = fds,
		.pidfd = -1,
		.netns = netns,
	};
	struct error error;

	if (!attachments_add(keeper, &terms, keeper->user, &error)) {
		notice("%s", error.text);
		return false;
	}
	keeper->owner_link.attached.done = on_attached;
	refresher_await(&keeper->refresher, &keeper->owner_link.attached);
	return true;
}

/* No client is left to wait for, so the second call cuts what is open. */
static void on_owner_gone(struct channel *channel, bool broken)
{
	keeper_stop(keeper_of(channel), broken ? EXIT_FAILURE : EXIT_SUCCESS);
	keeper_stop(keeper_of(channel), EXIT_SUCCESS);
}

void owner_link_open(struct owner_link *owner_link, int fd, const struct snapshot *gathered)
{
	static const struct channel_route routes[] = {
		{FROM_OWNER_ATTACH, 8 + 1 + UINT8_MAX, NETNS_SOCKET_COUNT, on_attach},
	};
	static const struct channel_owner owner = {routes, COUNT_OF(routes), on_owner_gone};
	const struct sandbox *sandbox = gathered->policy->private_sandbox;

	owner_link->held = true;
	channel_open(&owner_link->channel, fd, &owner);
	for (size_t i = 0; i < sandbox->secret_count; i++)
		channel_send(&owner_link->channel,
		             &(struct packet){
						 .type = TO_OWNER_PLACEHOLDER,
						 .body = gathered->sandbox_credentials[sandbox->index].placeholders[i]});
	channel_send(&owner_link->channel, &(struct packet){.type = TO_OWNER_STARTED});
}

void owner_link_close(struct owner_link *owner_link)
{
	list_remove(&owner_link->attached.link);
	if (owner_link->held)
		channel_close(&owner_link->channel);
}

/* In a session of its own, it gets no signal that is meant for the command. */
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

/* The daemon has printed why it failed. */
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

bool private_attach(const struct private_daemon *daemon, const int *sockets, uint64_t netns,
                    const char *run, struct error *error)
{
	SCOPED(buffer_release) struct buffer body = buffer_growing(CHANNEL_BODY_MAX);
	struct packet packet = {.type = FROM_OWNER_ATTACH, .fd_count = NETNS_SOCKET_COUNT};

	buffer_add_number(&body, netns, 8);
	buffer_add_counted(&body, slice_of(run), 1);
	packet.body = buffer_slice(&body);
	memcpy(packet.fds, sockets, NETNS_SOCKET_COUNT * sizeof *sockets);
	/* A daemon that has ended gives no answer either. */
	if (!packet_send(daemon->channel, &packet) && errno != EPIPE)
		return error_set_errno(error, "cannot hand the sandbox to the daemon");
	return expect(daemon, TO_OWNER_ATTACHED, NULL, error);
}

void private_stop(struct private_daemon *daemon)
{
	fd_close(&daemon->channel);
	if (daemon->pid > 0)
		TEMP_FAILURE_RETRY(waitpid(daemon->pid, NULL, 0));
	daemon->pid = 0;
}
