#include "daemon/io/channel.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/secret.h"
#include "daemon/io/rights.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	QUEUE_MAX = 65536,
	PACKETS_AT_ONCE = 32
};

struct queued {
	struct link link;
	struct packet packet;
	struct secret body;
};

bool packet_send(int fd, const struct packet *packet)
{
	uint8_t type = packet->type;
	struct iovec parts[] = {{&type, 1}, {(void *)packet->body.data, packet->body.length}};

	return rights_send(fd, parts, COUNT_OF(parts), packet->fds, packet->fd_count) >= 0;
}

bool packet_receive(int fd, char (*storage)[CHANNEL_BODY_MAX], struct packet *packet)
{
	struct iovec parts[] = {{&packet->type, 1}, {*storage, sizeof *storage}};

	*packet = (struct packet){0};
	ssize_t count =
		rights_receive(fd, parts, COUNT_OF(parts), packet->fds, &packet->fd_count, CHANNEL_FDS_MAX);
	if (count <= 0) {
		packet_close_fds(packet);
		errno = count == 0 ? EPIPE : errno;
		return false;
	}
	packet->body = slice_make(*storage, (size_t)count - 1);
	return true;
}

void packet_close_fds(struct packet *packet)
{
	while (packet->fd_count)
		fd_close(&packet->fds[--packet->fd_count]);
}

static void queued_free(struct queued *queued)
{
	list_remove(&queued->link);
	packet_close_fds(&queued->packet);
	secret_release(&queued->body);
	free(queued);
}

static void channel_break(struct channel *channel)
{
	channel->broken = true;
	task_schedule(&channel->reader);
}

/* False if the packet must wait. If the peer has gone, the packet counts as sent. */
static bool try_send(struct channel *channel, const struct packet *packet)
{
	if (packet_send(channel->fd, packet))
		return true;
	if (errno == EAGAIN)
		return false;
	if (errno != EPIPE && errno != ECONNRESET)
		channel_break(channel);
	return true;
}

static void send_queue(struct task *task)
{
	struct channel *channel = CONTAINER_OF(task, struct channel, writer);

	LIST_EACH (queued, struct queued, link, &channel->queue) {
		if (!try_send(channel, &queued->packet))
			return;
		queued_free(queued);
	}
	watch_stop(&channel->writing);
}

void channel_send(struct channel *channel, const struct packet *packet)
{
	if (channel->fd < 0 || channel->broken || (!channel->queue.first && try_send(channel, packet)))
		return;
	if (channel->queue.count == QUEUE_MAX) {
		channel_break(channel);
		return;
	}
	struct queued *queued = NEW(struct queued);
	secret_assign(&queued->body, packet->body);
	queued->packet = *packet;
	queued->packet.body = secret_reveal(&queued->body);
	for (size_t i = 0; i < packet->fd_count; i++)
		queued->packet.fds[i] = fcntl(packet->fds[i], F_DUPFD_CLOEXEC, 0);
	if (!channel->queue.first)
		watch_start(&channel->writing, channel->fd, EV_WRITE, &channel->writer);
	list_append(&channel->queue, &queued->link);
}

void channel_flush(struct channel *channel, int64_t timeout)
{
	struct pollfd writable = {.fd = channel->fd, .events = POLLOUT};
	int64_t deadline = clock_steady() + timeout;

	LIST_EACH (queued, struct queued, link, &channel->queue) {
		while (!try_send(channel, &queued->packet)) {
			int64_t left = deadline - clock_steady();
			if (left <= 0)
				return;
			poll(&writable, 1, (int)left);
		}
		queued_free(queued);
	}
}

static bool dispatch(struct channel *channel, struct packet *packet)
{
	for (size_t i = 0; i < channel->owner->route_count; i++) {
		const struct channel_route *route = &channel->owner->routes[i];
		struct reader body = reader_of(packet->body);
		if (route->type == packet->type)
			return packet->body.length <= route->body_max && packet->fd_count == route->fd_count &&
			       route->handle(channel, &body, packet->fds);
	}
	return false;
}

static void receive_packets(struct task *task)
{
	struct channel *channel = CONTAINER_OF(task, struct channel, reader);
	char storage[CHANNEL_BODY_MAX];
	struct packet packet;
	bool left = false;

	for (int i = 0; i < PACKETS_AT_ONCE && channel->fd >= 0 && !channel->broken && !left; i++) {
		if (packet_receive(channel->fd, &storage, &packet)) {
			channel->broken |= !dispatch(channel, &packet);
			packet_close_fds(&packet);
			explicit_bzero(storage, packet.body.length);
		} else if (errno == EAGAIN) {
			return;
		} else if (errno != ECONNRESET) { /* ECONNRESET comes before unread packets */
			left = errno == EPIPE;
			channel->broken = !left;
		}
	}
	if (channel->fd >= 0 && (left || channel->broken)) {
		channel_close(channel);
		channel->owner->ended(channel, channel->broken);
	}
}

void channel_open(struct channel *channel, int fd, const struct channel_owner *owner)
{
	*channel = (struct channel){
		.fd = fd,
		.owner = owner,
		.reader.run = receive_packets,
		.writer.run = send_queue,
	};
	evutil_make_socket_nonblocking(fd);
	watch_start(&channel->reading, fd, EV_READ, &channel->reader);
}

void channel_close(struct channel *channel)
{
	watch_stop(&channel->reading);
	watch_stop(&channel->writing);
	task_cancel(&channel->reader);
	task_cancel(&channel->writer);
	LIST_EACH (queued, struct queued, link, &channel->queue)
		queued_free(queued);
	fd_close(&channel->fd);
}
