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

/*
 * A finished command keeps its place among the running ones for this long. Otherwise a sandbox
 * could start commands without limit, by making held calls and dropping them.
 */
#define REST (SECOND / 4)

struct hook_process {
	struct link link;
	struct ask_hook *ask_hook;
	pid_t pid; /* 0 once it is reaped */
	struct timer timer;
};

/* A private daemon shares its standard error with the sandboxed command, so it stays quiet. */
static void report(const struct ask_hook *ask_hook, const char *what)
{
	if (!ask_hook->runtime->is_private)
		notice("the on_ask command %s", what);
}

static void hook_process_free(struct hook_process *process)
{
	if (process->pid)
		kill(-process->pid, SIGKILL);
	list_remove(&process->link);
	timer_release(&process->timer);
	free(process);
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
	report(ask_hook, error.text);
	return 0;
}

static void on_timer(struct timer *timer);

static void start_waiting(struct ask_hook *ask_hook)
{
	const struct policy *policy = ask_hook->runtime->snapshot->policy;

	while (ask_hook->waiting.first && ask_hook->running.count < RUNNING_MAX) {
		struct ask_notification *notification =
			LIST_ITEM(ask_hook->waiting.first, struct ask_notification, link);
		list_remove(&notification->link);
		if (policy->on_ask.count == 0)
			continue;

		struct hook_process *process = NEW(struct hook_process);
		*process =
			(struct hook_process){.ask_hook = ask_hook, .pid = spawn(ask_hook, notification->json)};
		timer_init(&process->timer, on_timer);
		timer_set(&process->timer, process->pid ? policy->timeouts.ask : REST);
		list_append(&ask_hook->running, &process->link);
	}
}

static void on_timer(struct timer *timer)
{
	struct hook_process *process = CONTAINER_OF(timer, struct hook_process, timer);
	struct ask_hook *ask_hook = process->ask_hook;

	if (process->pid) {
		report(ask_hook, "did not end within timeouts.ask");
		kill(-process->pid, SIGKILL);
		return;
	}
	hook_process_free(process);
	start_waiting(ask_hook);
}

void ask_hook_notify(struct ask_hook *ask_hook, struct ask_notification *notification)
{
	list_append(&ask_hook->waiting, &notification->link);
	start_waiting(ask_hook);
}

void ask_hook_reap(struct ask_hook *ask_hook)
{
	LIST_EACH (process, struct hook_process, link, &ask_hook->running) {
		int status = 0;
		if (!process->pid || waitpid(process->pid, &status, WNOHANG) == 0)
			continue;
		if (WIFEXITED(status) && WEXITSTATUS(status))
			report(ask_hook, "failed; run it yourself to see why");
		process->pid = 0;
		timer_set(&process->timer, REST);
	}
}

void ask_hook_release(struct ask_hook *ask_hook)
{
	LIST_EACH (process, struct hook_process, link, &ask_hook->running)
		hook_process_free(process);
}
