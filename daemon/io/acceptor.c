#include "daemon/io/acceptor.h"

#include "base/os/file.h"
#include "daemon/io/socket.h"

#include <errno.h>
#include <event2/event.h>

enum {
	PAUSE_MILLISECONDS = 100,
	GIVE_WAY_MILLISECONDS = 2,
	/*
	 * A connection that is waiting after one pause may have only just arrived. If one is waiting
	 * after this many pauses in a row, the other processes are busy, so stop pausing for a while.
	 */
	VAIN_PAUSES_MAX = 4,
	INSIST_MILLISECONDS = 20,
	ROW_GAP_MILLISECONDS = 2 * INSIST_MILLISECONDS, /* pauses further apart are not in a row */
};

static void pause_for(struct acceptor *acceptor, int64_t delay)
{
	watch_stop(&acceptor->watch);
	timer_set(&acceptor->pause, delay);
}

static bool insists(const struct acceptor *acceptor)
{
	return acceptor->vain_pauses >= VAIN_PAUSES_MAX &&
	       loop_now() < acceptor->pause_ended + INSIST_MILLISECONDS;
}

static bool should_wait(struct acceptor *acceptor)
{
	return acceptor->gives_way && acceptor->gives_way(acceptor) && !acceptor->gave_way &&
	       !insists(acceptor);
}

static void note_pause(struct acceptor *acceptor, bool was_vain)
{
	if (loop_now() > acceptor->pause_ended + ROW_GAP_MILLISECONDS)
		acceptor->vain_pauses = 0;
	acceptor->vain_pauses = was_vain ? acceptor->vain_pauses + 1 : 0;
	acceptor->pause_ended = loop_now();
}

/* Accepts one connection in each turn, so that the least busy worker gets the next one. */
static void accept_one(struct task *task)
{
	struct acceptor *acceptor = CONTAINER_OF(task, struct acceptor, task);
	struct sockaddr_storage address = {0};
	socklen_t length = sizeof address;
	bool had_waited = acceptor->gave_way;

	acceptor->gave_way = should_wait(acceptor);
	if (acceptor->gave_way) {
		pause_for(acceptor, GIVE_WAY_MILLISECONDS);
		return;
	}

	int fd = socket_admit(
		accept4(acceptor->fd, (struct sockaddr *)&address, &length, SOCK_NONBLOCK | SOCK_CLOEXEC));
	if (had_waited)
		note_pause(acceptor, fd >= 0);
	if (fd >= 0) {
		struct endpoint peer = socket_endpoint_of(&address);
		acceptor->accepted(acceptor, fd, &peer.address);
	} else if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
		pause_for(acceptor, PAUSE_MILLISECONDS);
	}
}

static void resume(struct timer *timer)
{
	struct acceptor *acceptor = CONTAINER_OF(timer, struct acceptor, pause);

	watch_start(&acceptor->watch, acceptor->fd, EV_READ, &acceptor->task);
	if (acceptor->gave_way)
		task_schedule(&acceptor->task);
}

void acceptor_open(struct acceptor *acceptor, int fd, acceptor_callback *accepted)
{
	*acceptor = (struct acceptor){.fd = fd, .accepted = accepted, .task.run = accept_one};
	timer_init(&acceptor->pause, resume);
	resume(&acceptor->pause);
}

void acceptor_close(struct acceptor *acceptor)
{
	watch_stop(&acceptor->watch);
	task_cancel(&acceptor->task);
	timer_release(&acceptor->pause);
	fd_close(&acceptor->fd);
}
