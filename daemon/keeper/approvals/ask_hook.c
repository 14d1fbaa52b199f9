#include "daemon/keeper/approvals/ask_hook.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/os/launch.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	RUNNING_MAX = 8
};

/* A sandbox can hold a call and drop it at will, so a place is not given again at once. */
#define REST (SECOND / 4)

struct ringer {
	struct link link;
	struct ask_hook *ask_hook;
	pid_t pid; /* 0 once it is reaped */
	struct timer timer;
};

/* A private daemon's standard error is the command's screen. */
static void complain(const struct ask_hook *ask_hook, const char *what)
{
	if (!ask_hook->runtime->is_private)
		notice("the on_ask command %s", what);
}

static void ringer_free(struct ringer *ringer)
{
	if (ringer->pid)
		kill(-ringer->pid, SIGKILL);
	list_remove(&ringer->link);
	timer_release(&ringer->timer);
	free(ringer);
}

/* The input is in a memory file, since a pipe could fill. */
static pid_t spawn(struct ask_hook *ask_hook, const char *json)
{
	SCOPED(fd_close) int input = memfd_create("keymoat-ask", MFD_CLOEXEC);
	struct error error;
	pid_t pid = 0;

	if (input >= 0 && file_write_all(input, slice_of(json)) && file_write_all(input, SLICE("\n")) &&
	    lseek(input, 0, SEEK_SET) == 0 &&
	    launch_command(ask_hook->runtime->snapshot->policy->on_ask.words, input, -1, &pid))
		return pid;
	error_write_errno(&error, "cannot start");
	complain(ask_hook, error.text);
	return 0;
}

static void on_timer(struct timer *timer);

static void start_waiting(struct ask_hook *ask_hook)
{
	const struct policy *policy = ask_hook->runtime->snapshot->policy;

	while (ask_hook->waiting.first && ask_hook->running.count < RUNNING_MAX) {
		struct tiding *tiding = LIST_ITEM(ask_hook->waiting.first, struct tiding, link);
		list_remove(&tiding->link);
		if (policy->on_ask.count == 0)
			continue;

		struct ringer *ringer = NEW(struct ringer);
		*ringer = (struct ringer){.ask_hook = ask_hook, .pid = spawn(ask_hook, tiding->json)};
		timer_init(&ringer->timer, on_timer);
		timer_set(&ringer->timer, ringer->pid ? policy->timeouts.ask : REST);
		list_append(&ask_hook->running, &ringer->link);
	}
}

static void on_timer(struct timer *timer)
{
	struct ringer *ringer = CONTAINER_OF(timer, struct ringer, timer);
	struct ask_hook *ask_hook = ringer->ask_hook;

	if (ringer->pid) {
		complain(ask_hook, "did not end within timeouts.ask");
		kill(-ringer->pid, SIGKILL);
		return;
	}
	ringer_free(ringer);
	start_waiting(ask_hook);
}

void ask_hook_ring(struct ask_hook *ask_hook, struct tiding *tiding)
{
	list_append(&ask_hook->waiting, &tiding->link);
	start_waiting(ask_hook);
}

void ask_hook_reap(struct ask_hook *ask_hook)
{
	LIST_EACH (ringer, struct ringer, link, &ask_hook->running) {
		int status = 0;
		if (!ringer->pid || waitpid(ringer->pid, &status, WNOHANG) == 0)
			continue;
		if (WIFEXITED(status) && WEXITSTATUS(status))
			complain(ask_hook, "failed; run it yourself to see why");
		ringer->pid = 0;
		timer_set(&ringer->timer, REST);
	}
}

void ask_hook_release(struct ask_hook *ask_hook)
{
	LIST_EACH (ringer, struct ringer, link, &ask_hook->running)
		ringer_free(ringer);
}
