#include "daemon/sandbox/run/terminal.h"

#include "base/os/clock.h"
#include "base/os/file.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* We must poll, because a shell's `fg` sends no signal to a job that is already running. */
#define FOREGROUND_POLL (SECOND / 5)

enum {
	LAST_READS_MAX = 64 /* more than a pty holds */
};

static bool is_foreground(void)
{
	pid_t group = tcgetpgrp(STDIN_FILENO);

	return group < 0 || group == getpgrp();
}

static bool is_in_pipeline(void)
{
	struct stat status;

	return fstat(STDOUT_FILENO, &status) == 0 &&
	       (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

/* On a terminal that is not raw, Ctrl-D reads as the end of input. Forward it, and keep reading. */
static void on_input_end(struct pump *pump, bool failed)
{
	struct terminal *terminal = CONTAINER_OF(pump, struct terminal, input);
	struct termios modes;

	if (!failed && tcgetattr(terminal->master, &modes) == 0 && isatty(STDIN_FILENO) &&
	    write(terminal->master, &modes.c_cc[VEOF], 1) == 1)
		pump_start(pump);
}

/* A hangup signals only the session leader. Raise SIGHUP, or the command would wait forever. */
static void on_output_end(struct pump *pump, bool failed)
{
	if (failed && !isatty(pump->to))
		raise(SIGHUP);
}

static void on_retry(struct timer *timer)
{
	terminal_resume(CONTAINER_OF(timer, struct terminal, retry));
}

void terminal_resize(const struct terminal *terminal)
{
	struct winsize size;

	if (terminal->in_use && ioctl(terminal->outer, TIOCGWINSZ, &size) == 0)
		ioctl(terminal->master, TIOCSWINSZ, &size);
}

bool terminal_is_drained(const struct terminal *terminal)
{
	int unread = 0;

	ioctl(terminal->master, FIONREAD, &unread);
	return unread == 0 && terminal->output.start == terminal->output.end;
}

void terminal_resume(struct terminal *terminal)
{
	terminal_resize(terminal);
	if (!terminal->is_stdin)
		return;
	if (!is_foreground()) {
		pump_stop(&terminal->input);
		timer_set(&terminal->retry, FOREGROUND_POLL);
		return;
	}
	if (terminal->wants_raw &&
	    (terminal->is_raw || tcgetattr(STDIN_FILENO, &terminal->saved) == 0)) {
		struct termios raw = terminal->saved;
		cfmakeraw(&raw);
		terminal->is_raw = tcsetattr(STDIN_FILENO, TCSADRAIN, &raw) == 0;
	}
	pump_start(&terminal->input);
}

void terminal_pause(struct terminal *terminal)
{
	pump_stop(&terminal->input);
	if (terminal->is_raw)
		tcsetattr(STDIN_FILENO, TCSADRAIN, &terminal->saved);
	terminal->is_raw = false;
}

/* Only one of the two terminals may echo and translate line ends: the pty if the user's is raw. */
static void copy_modes(const struct terminal *terminal)
{
	struct termios modes;

	if (tcgetattr(terminal->outer, &modes) < 0)
		return;
	if (!terminal->wants_raw) {
		modes.c_oflag &= ~(tcflag_t)OPOST;
		modes.c_lflag &= ~(tcflag_t)ECHO;
	}
	tcsetattr(terminal->master, TCSANOW, &modes);
}

bool terminal_open(struct terminal *terminal, int master, int standard[3], struct error *error)
{
	struct stat status;

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		bool is_terminal = isatty(fd);
		if (fstat(fd, &status) == 0 && S_ISDIR(status.st_mode))
			return error_set(error, "descriptor %d is a folder, which leads out of a sandbox", fd);
		standard[fd] = is_terminal ? ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC)
		                           : fcntl(fd, F_DUPFD_CLOEXEC, 0);
		if (standard[fd] < 0)
			return error_set_errno(error, "cannot pass on descriptor %d", fd);
		if (is_terminal && terminal->outer != STDOUT_FILENO)
			terminal->outer = fd;
	}
	if (!isatty(terminal->outer))
		return true;
	terminal->in_use = true;
	terminal->master = master;
	terminal->is_stdin = isatty(STDIN_FILENO);
	terminal->wants_raw = terminal->is_stdin && !is_in_pipeline();
	terminal->input = (struct pump){.from = STDIN_FILENO, .to = master, .ended = on_input_end};
	terminal->output = (struct pump){.from = master, .to = terminal->outer, .ended = on_output_end};
	timer_init(&terminal->retry, on_retry);
	copy_modes(terminal);
	pump_start(&terminal->output);
	terminal_resume(terminal);
	return true;
}

void terminal_close(struct terminal *terminal)
{
	struct pump *output = &terminal->output;

	if (!terminal->in_use)
		return;
	pump_stop(output);

	struct slice left = slice_make(output->bytes + output->start, output->end - output->start);
	for (int i = 0; i < LAST_READS_MAX && file_write_all(terminal->outer, left); i++) {
		ssize_t count = read(terminal->master, output->bytes, sizeof output->bytes);
		if (count <= 0)
			break;
		left = slice_make(output->bytes, (size_t)count);
	}
	terminal_pause(terminal);
	timer_release(&terminal->retry);
	terminal->in_use = terminal->is_stdin = false;
}
