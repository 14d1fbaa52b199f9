#include "daemon/sandbox/run/alert.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/os/launch.h"
#include "base/text/number.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define LEAST_INTERVAL (3 * SECOND)
/* An alert waits for a pause in the command's output, but at most DELAYS_MAX times this long. */
#define DELAY (SECOND / 50)
#define PANE_LINES "8"
/* env looks the program up on the PATH that it is given. */
#define ENV_PROGRAM "/usr/bin/env"

enum {
	DELAYS_MAX = 25
};

static bool is_running(pid_t *child)
{
	if (*child && waitpid(*child, NULL, WNOHANG) != 0)
		*child = 0;
	return *child != 0;
}

/* OSC 9 asks the terminal for a notification. A terminal that does not know it ignores it. */
static void ring(int terminal, const char *text)
{
	SCOPED(memory_release) char *bytes = memory_format("\033]9;keymoat: %s\033\\\a", text);

	(void)!file_write_all(terminal, slice_of(bytes));
}

/* `path` is an assignment to PATH, and `child` is the last notify-send, or 0. */
static void notify_desktop(const char *text, const char *path, pid_t *child)
{
	const char *const words[] = {ENV_PROGRAM, path, "notify-send", "--", "keymoat", text, NULL};

	if (getenv("DBUS_SESSION_BUS_ADDRESS") && !is_running(child))
		(void)!launch_command(words, -1, -1, child);
}

void alert_announce(const char *text, const char *path)
{
	SCOPED(memory_release) char *assignment = memory_format("PATH=%s", path);
	/* tmux does not pass OSC 9 on. Its message stays until a key is pressed. */
	const char *const words[] = {ENV_PROGRAM, assignment, "tmux", "display-message", "-d", "0",
	                             "--",        text,       NULL};
	pid_t child = 0;

	if (isatty(STDERR_FILENO)) {
		/* In raw mode, the last line's end has left the cursor in its column. */
		(void)!file_write_all(STDERR_FILENO, SLICE("\r"));
		ring(STDERR_FILENO, text);
		if (getenv("TMUX"))
			(void)!launch_run(words, -1, NULL, -1, LEAST_INTERVAL);
	}
	notify_desktop(text, assignment, &child);
	if (child)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
}

static bool has_pane(const struct alert *alert)
{
	char text[32];
	ssize_t length = pread(alert->pane_file, text, sizeof text, 0);
	uint64_t pid;

	return length > 1 && number_parse(slice_make(text, (size_t)length - 1), INT_MAX, &pid) &&
	       kill((pid_t)pid, 0) == 0;
}

/*
 * The pane does not take the focus, or keys that were meant for the command would answer. It gets
 * no path that the sandbox could redirect: not the program's, and not the configuration's.
 */
static void open_pane(struct alert *alert, const char *path)
{
	SCOPED(memory_release) char *program = memory_format("/proc/%d/exe", getpid());
	const char *own_pane = getenv("TMUX_PANE");
	/* clang-format off */
	const char *const words[] = {
		ENV_PROGRAM, path,
		"tmux", "split-window", "-d", "-t", own_pane, "-l", PANE_LINES, "-c", "/",
		"-P", "-F", "#{pane_pid}",
		program, "pending", "--follow", "--run", alert->plan.run, "--state", alert->plan.state,
		NULL,
	};
	/* clang-format on */

	if (!getenv("TMUX") || !own_pane || is_running(&alert->tmux) || has_pane(alert))
		return;
	fd_close(&alert->pane_file);
	alert->pane_file = memfd_create("keymoat-pane", MFD_CLOEXEC);
	if (alert->pane_file >= 0)
		(void)!launch_command(words, -1, alert->pane_file, &alert->tmux);
}

static void on_timer(struct timer *timer)
{
	struct alert *alert = CONTAINER_OF(timer, struct alert, timer);
	SCOPED(memory_release) char *path = memory_format("PATH=%s", alert->plan.path);
	bool has_terminal = alert->terminal->in_use;

	if (!*alert->text)
		return;
	if (has_terminal && !terminal_is_drained(alert->terminal) && alert->delays++ < DELAYS_MAX) {
		timer_set(timer, DELAY);
		return;
	}
	if (has_terminal) {
		ring(alert->terminal->outer, alert->text);
		open_pane(alert, path);
	}
	notify_desktop(alert->text, path, &alert->notify_send);
	*alert->text = '\0';
	alert->delays = 0;
	timer_set(timer, LEAST_INTERVAL);
}

void alert_open(struct alert *alert, struct alert_plan plan, const struct terminal *terminal)
{
	*alert = (struct alert){plan, terminal, .pane_file = -1};
	timer_init(&alert->timer, on_timer);
}

/* The names of sandboxes and hosts have no character that a terminal or a desktop would act on. */
void alert_raise(struct alert *alert, struct slice host)
{
	snprintf(alert->text, sizeof alert->text, "%s asks %s%.*s; answer with `keymoat pending -f`",
	         alert->plan.sandbox, host.length ? "to call " : "for a rule", SLICE_ARGS(host));
	if (!timer_is_set(&alert->timer))
		timer_set(&alert->timer, DELAY);
}

void alert_close(struct alert *alert)
{
	timer_release(&alert->timer);
	fd_close(&alert->pane_file);
}
