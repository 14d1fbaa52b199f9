#include "daemon/keeper/sandboxes/attachments.h"

#include "base/json/writer.h"
#include "base/memory.h"
#include "base/os/file.h"
#include "daemon/io/socket.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	ATTACHMENTS_MAX = 4096
};

/* Returns -1 if the descriptor has no such option. */
static int option_of(int fd, int name)
{
	int value;
	socklen_t length = sizeof value;

	return getsockopt(fd, SOL_SOCKET, name, &value, &length) == 0 ? value : -1;
}

/* Returns a number that identifies the socket's network namespace, or 0 before Linux 5.14. */
static uint64_t namespace_of(int fd)
{
	uint64_t cookie;
	socklen_t length = sizeof cookie;

	return getsockopt(fd, SOL_SOCKET, SO_NETNS_COOKIE, &cookie, &length) == 0 ? cookie : 0;
}

/*
 * A blocking socket would stall a worker. A socket in the host's namespace would let any local
 * process act as the sandbox.
 */
static bool check_sockets(const int *sockets, struct error *error)
{
	SCOPED(fd_close) int ours = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	uint64_t theirs = namespace_of(sockets[0]);

	for (int i = 0; i < NETNS_SOCKET_COUNT; i++) {
		struct endpoint bound = socket_own_endpoint(sockets[i]);
		bool stream = i != NETNS_SOCKET_DNS_UDP;

		if (!address_is_loopback(&bound.address) ||
		    option_of(sockets[i], SO_PROTOCOL) != (stream ? IPPROTO_TCP : IPPROTO_UDP) ||
		    option_of(sockets[i], SO_ACCEPTCONN) != stream ||
		    !(fcntl(sockets[i], F_GETFL) & O_NONBLOCK))
			return error_set(error, "descriptor %d is not a non-blocking %s on loopback", i + 1,
			                 stream ? "TCP listener" : "UDP socket");
		if (namespace_of(sockets[i]) != theirs)
			return error_set(error, "the sockets are not of one network namespace");
	}
	if (ours < 0)
		return error_set_errno(error, "cannot make a socket");
	return !theirs || theirs != namespace_of(ours) ||
	       error_set(error, "the sockets are in the daemon's own network namespace");
}

static bool check_terms(const struct attachments *attachments, const struct attachment_terms *terms,
                        struct error *error)
{
	if (attachments->runtime->phase == KEEPER_STOPPING)
		return error_set(error, "keymoat is stopping");
	if (attachments->all.count == ATTACHMENTS_MAX)
		return error_set(error, "there are %d attachments already", ATTACHMENTS_MAX);
	if (slice_of(terms->run).length > UINT8_MAX)
		return error_set(error, "the run's id is over %d bytes", UINT8_MAX);
	/* Signal 0 only tests the descriptor. A process of another user, or a dead one, is accepted. */
	if (terms->pidfd >= 0 && syscall(SYS_pidfd_send_signal, terms->pidfd, 0, NULL, 0) < 0 &&
	    errno == EBADF)
		return error_set(error, "the last descriptor is not a pidfd");
	return policy_find_sandbox(attachments->runtime->snapshot->policy, slice_of(terms->sandbox),
	                           error) &&
	       check_sockets(terms->sockets, error);
}

static void write_members(struct buffer *out, const struct attachment *attachment)
{
	jsonw_text(out, "id", attachment->id);
	jsonw_number(out, "netns", attachment->netns);
	if (attachment->pid)
		jsonw_number(out, "pid", (uint64_t)attachment->pid);
	if (attachment->run)
		jsonw_text(out, "run", attachment->run);
	if (attachment->warning)
		jsonw_text(out, "warning", attachment->warning);
}

void attachment_describe(struct buffer *out, const struct attachment *attachment)
{
	jsonw_open(out, NULL, '{');
	write_members(out, attachment);
	jsonw_text(out, "sandbox", attachment->sandbox);
	jsonw_number(out, "proxy_port",
	             socket_own_endpoint(attachment->sockets[NETNS_SOCKET_PROXY]).port);
	jsonw_close(out, '}');
}

static void record(const struct attachment *attachment, const char *action, const char *user,
                   const char *cause)
{
	SCOPED(buffer_release) struct buffer detail = buffer_growing(CHANNEL_BODY_MAX);

	jsonw_open(&detail, NULL, '{');
	write_members(&detail, attachment);
	if (cause)
		jsonw_text(&detail, "cause", cause);
	jsonw_close(&detail, '}');
	audit_signer_record(
		attachment->attachments->audit_signer, attachment->attachments->runtime->snapshot->policy,
		(struct admin_action){action, user, attachment->sandbox, .detail = buffer_slice(&detail)});
}

static void attachment_free(struct attachment *attachment)
{
	table_remove(&attachment->attachments->by_id, slice_of(attachment->id));
	list_remove(&attachment->link);
	watch_stop(&attachment->watch);
	task_cancel(&attachment->ended);
	for (size_t i = 0; i < NETNS_SOCKET_COUNT; i++)
		fd_close(&attachment->sockets[i]);
	fd_close(&attachment->pidfd);
	free(attachment->sandbox);
	free(attachment->run);
	free(attachment->warning);
	free(attachment);
}

static void on_process_ended(struct task *task)
{
	attachments_remove(CONTAINER_OF(task, struct attachment, ended), NULL, "process_ended");
}

static bool copy_descriptors(struct attachment *attachment, const struct attachment_terms *terms)
{
	bool copied = true;

	for (size_t i = 0; i < NETNS_SOCKET_COUNT; i++) {
		attachment->sockets[i] = fcntl(terms->sockets[i], F_DUPFD_CLOEXEC, 0);
		copied = copied && attachment->sockets[i] >= 0;
	}
	attachment->pidfd = terms->pidfd < 0 ? -1 : fcntl(terms->pidfd, F_DUPFD_CLOEXEC, 0);
	return copied && (terms->pidfd < 0 || attachment->pidfd >= 0);
}

static struct packet packet_of(const struct attachment *attachment, struct buffer *body)
{
	struct packet packet = {.type = TO_WORKER_ATTACH, .fd_count = NETNS_SOCKET_COUNT};

	buffer_add_counted(body, slice_of(attachment->id), 1);
	buffer_add_counted(body, slice_of(attachment->sandbox), 1);
	buffer_add_counted(body, slice_of(attachment->run), 1);
	packet.body = buffer_slice(body);
	memcpy(packet.fds, attachment->sockets, sizeof attachment->sockets);
	return packet;
}

void attachments_send_all(const struct attachments *attachments, struct channel *worker)
{
	LIST_EACH (attachment, struct attachment, link, &attachments->all) {
		SCOPED(buffer_release) struct buffer body = buffer_growing(CHANNEL_BODY_MAX);
		struct packet packet = packet_of(attachment, &body);
		channel_send(worker, &packet);
	}
}

struct attachment *attachments_add(struct attachments *attachments,
                                   const struct attachment_terms *terms, const char *user,
                                   struct error *error)
{
	SCOPED(buffer_release) struct buffer body = buffer_growing(CHANNEL_BODY_MAX);

	if (!check_terms(attachments, terms, error))
		return NULL;
	struct attachment *attachment = NEW(struct attachment);
	*attachment = (struct attachment){
		.sandbox = slice_duplicate(slice_of(terms->sandbox)),
		.run = terms->run ? slice_duplicate(slice_of(terms->run)) : NULL,
		.warning = terms->warning.length ? slice_duplicate(terms->warning) : NULL,
		.pid = terms->pid,
		.netns = terms->netns,
		.attachments = attachments,
		.ended.run = on_process_ended,
	};
	if (!copy_descriptors(attachment, terms)) {
		error_write_errno(error, "cannot keep the sockets");
		attachment_free(attachment);
		return NULL;
	}
	short_id_choose(&attachment->id, &attachments->by_id);
	table_put(&attachments->by_id, slice_of(attachment->id), attachment);
	if (attachment->pidfd >= 0)
		watch_start(&attachment->watch, attachment->pidfd, EV_READ, &attachment->ended);
	list_append(&attachments->all, &attachment->link);
	record(attachment, "attach", user, NULL);

	struct packet packet = packet_of(attachment, &body);
	workers_announce(attachments->workers, &packet);
	return attachment;
}

void attachments_remove(struct attachment *attachment, const char *user, const char *cause)
{
	SCOPED(buffer_release) struct buffer body = buffer_growing(CHANNEL_BODY_MAX);

	record(attachment, "detach", user, cause);
	buffer_add_counted(&body, slice_of(attachment->id), 1);
	workers_announce(attachment->attachments->workers,
	                 &(struct packet){.type = TO_WORKER_DETACH, .body = buffer_slice(&body)});
	attachment_free(attachment);
}

void attachments_prune(struct attachments *attachments)
{
	LIST_EACH (attachment, struct attachment, link, &attachments->all)
		if (!policy_sandbox(attachments->runtime->snapshot->policy, slice_of(attachment->sandbox)))
			attachments_remove(attachment, NULL, "sandbox_removed");
}

void attachments_forget(struct attachments *attachments, const char *sandbox)
{
	LIST_EACH (attachment, struct attachment, link, &attachments->all)
		if (strcmp(attachment->sandbox, sandbox) == 0)
			attachments_remove(attachment, NULL, "sandbox_removed");
}

void attachments_close(struct attachments *attachments)
{
	LIST_EACH (attachment, struct attachment, link, &attachments->all) {
		record(attachment, "detach", NULL, "stopping");
		attachment_free(attachment);
	}
	table_release(&attachments->by_id);
}
