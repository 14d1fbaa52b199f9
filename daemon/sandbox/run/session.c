#include "daemon/sandbox/run/session.h"

#include "base/os/clock.h"
#include "base/os/file.h"
#include "daemon/sandbox/run/init.h"
#include "daemon/sandbox/run/jail_command.h"
#include "daemon/sandbox/run/publish.h"
#include "daemon/sandbox/run/terminal.h"

#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

/* How long to keep forwarding after the sandbox ends, so that a server's last response arrives. */
#define LINGER SECOND

static const int watched_signals[] = {
	SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT, SIGWINCH,
};

struct signal_watch {
	struct session *session;
	int number;
	struct watch watch;
	struct task task;
};

struct session {
	struct channel init;
	struct terminal terminal;
	struct publisher publisher;
	struct signal_watch signal_watches[COUNT_OF(watched_signals)];
	bool stopping; /* we passed on a SIGTSTP */
	struct watch daemon;
	int daemon_channel;
	struct task daemon_readable;
	struct alert alert;
	struct timer linger;
};

static struct session *session_of(struct channel *channel)
{
	return CONTAINER_OF(channel, struct session, init);
}

static void send_signal(struct session *session, int number)
{
	uint8_t byte = (uint8_t)number;

	channel_send(&session->init,
	             &(struct packet){.type = TO_INIT_SIGNAL, .body = slice_make(&byte, 1)});
}

static void on_signal(struct task *task)
{
	const struct signal_watch *signal_watch = CONTAINER_OF(task, struct signal_watch, task);
	struct session *session = signal_watch->session;

	if (signal_watch->number == SIGWINCH) {
		terminal_resize(&session->terminal);
		return;
	}
	if (signal_watch->number == SIGCONT)
		terminal_resume(&session->terminal);
	session->stopping |= signal_watch->number == SIGTSTP;
	send_signal(session, signal_watch->number);
}

static void watch_signals(struct session *session)
{
	sigset_t wanted;

	sigemptyset(&wanted);
	for (size_t i = 0; i < COUNT_OF(watched_signals); i++) {
		struct signal_watch *signal_watch = &session->signal_watches[i];
		struct sigaction before;

		*signal_watch = (struct signal_watch){session, watched_signals[i], .task.run = on_signal};
		/* Leave SIGHUP ignored if it was, as under nohup. */
		if (signal_watch->number == SIGHUP && sigaction(SIGHUP, NULL, &before) == 0 &&
		    before.sa_handler == SIG_IGN)
			continue;
		watch_start(&signal_watch->watch, signal_watch->number, EV_SIGNAL, &signal_watch->task);
		sigaddset(&wanted, signal_watch->number);
	}
	sigprocmask(SIG_UNBLOCK, &wanted, NULL);
}

/* When the command stops, we stop too, so that the user's shell gets its terminal back. */
static bool on_stopped(struct channel *channel, struct reader *body, int *fds)
{
	struct session *session = session_of(channel);
	struct sigaction previous;

	(void)body;
	(void)fds;
	if (!session->stopping && !session->terminal.is_raw)
		return true;
	session->stopping = false;
	terminal_pause(&session->terminal);
	/* Unlike SIGSTOP, SIGTSTP is ignored if there is no shell that could resume us. */
	sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &previous);
	raise(SIGTSTP);
	sigaction(SIGTSTP, &previous, NULL);
	terminal_resume(&session->terminal);
	send_signal(session, SIGCONT);
	return true;
}

static bool on_connected(struct channel *channel, struct reader *body, int *fds)
{
	(void)body;
	publisher_join(&session_of(channel)->publisher, fd_steal(&fds[0]));
	return true;
}

static bool on_unconnected(struct channel *channel, struct reader *body, int *fds)
{
	(void)body;
	(void)fds;
	publisher_join(&session_of(channel)->publisher, -1);
	return true;
}

static void on_sandbox_end(struct channel *channel, bool broken)
{
	struct session *session = session_of(channel);

	(void)broken;
	if (session->publisher.joined.count)
		timer_set(&session->linger, LINGER);
	else
		loop_stop();
}

static void on_publisher_idle(struct publisher *publisher)
{
	if (publisher->init->fd < 0)
		loop_stop();
}

static void on_linger_over(struct timer *timer)
{
	(void)timer;
	loop_stop();
}

/* If the daemon has ended, the command keeps running, so that no work is lost. */
static void on_daemon_readable(struct task *task)
{
	struct session *session = CONTAINER_OF(task, struct session, daemon_readable);
	char storage[CHANNEL_BODY_MAX];
	struct packet packet;

	if (packet_receive(session->daemon_channel, &storage, &packet)) {
		alert_raise(&session->alert, packet.body);
		return;
	}
	watch_stop(&session->daemon);
	terminal_pause(&session->terminal);
	notice("the daemon has ended, so the sandbox has no network");
	terminal_resume(&session->terminal);
}

static bool start(struct session *session, int pty, const struct session_plan *plan,
                  struct error *error)
{
	SCOPED(packet_close_fds) struct packet packet = {TO_INIT_START, {0}, {-1, -1, -1, -1}, 4};

	SETTINGS_EACH (port, plan->settings, SETTING_PUBLISH)
		if (!publisher_add(&session->publisher, setting_ports(port), error))
			return false;
	packet.fds[3] = jail_command_export(plan->environment, plan->command, error);
	for (int i = 0; plan->standard && i <= STDERR_FILENO; i++)
		packet.fds[i] = fcntl(plan->standard[i], F_DUPFD_CLOEXEC, 0);
	if (packet.fds[3] < 0 ||
	    (!plan->standard && !terminal_open(&session->terminal, pty, packet.fds, error)))
		return false;
	channel_send(&session->init, &packet);
	return true;
}

static void finish(struct session *session)
{
	terminal_close(&session->terminal);
	publisher_close(&session->publisher);
	channel_close(&session->init);
	timer_release(&session->linger);
	watch_stop(&session->daemon);
	task_cancel(&session->daemon_readable);
	alert_close(&session->alert);
	for (size_t i = 0; i < COUNT_OF(session->signal_watches); i++) {
		watch_stop(&session->signal_watches[i].watch);
		task_cancel(&session->signal_watches[i].task);
	}
}

bool session_run(struct jail *jail, const struct session_plan *plan, struct error *error)
{
	static const struct channel_route routes[] = {
		{FROM_INIT_STOPPED, 0, 0, on_stopped},
		{FROM_INIT_CONNECTED, 0, 1, on_connected},
		{FROM_INIT_UNCONNECTED, 0, 0, on_unconnected},
	};
	static const struct channel_owner owner = {routes, COUNT_OF(routes), on_sandbox_end};
	struct session session = {
		.publisher = {.init = &session.init, .idle = on_publisher_idle},
		.daemon_channel = plan->daemon,
		.daemon_readable.run = on_daemon_readable,
	};

	loop_open();
	channel_open(&session.init, fd_steal(&jail->channel), &owner);
	timer_init(&session.linger, on_linger_over);
	watch_start(&session.daemon, plan->daemon, EV_READ, &session.daemon_readable);
	alert_open(&session.alert, plan->alert, &session.terminal);
	watch_signals(&session);
	bool started = remasker_open(plan->remasker, plan->view, jail->mountns, error) &&
	               start(&session, jail->pty, plan, error);
	if (started)
		loop_run();
	remasker_stop(plan->remasker);
	finish(&session);
	loop_close();
	return started &&
	       (!plan->remasker->failed ||
	        error_set(error, "a masked file was replaced and lay open, so the command was ended"));
}
