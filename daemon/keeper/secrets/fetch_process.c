#include "daemon/keeper/secrets/fetch_process.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* The program enforces its own timeout. If it runs this much longer, it is stuck. */
#define OVERTIME (15 * SECOND)

struct fetch_process {
	struct link link;
	pid_t pid; /* 0 once it is reaped */
	int fd;    /* its output; -1 once that has ended or is not wanted */
	struct buffer output;
	struct watch watch;
	struct task task;
	struct timer deadline;
	fetch_process_done *done;
	void *owner;
};

/* keymoat-fetch is beside this program in a build tree, and otherwise where it was installed. */
char *fetch_process_locate_program(void)
{
	SCOPED(memory_release) char *own = realpath("/proc/self/exe", NULL);
	SCOPED(memory_release)
	char *beside = own ? memory_format("%s/" FETCH_PROGRAM, dirname(own)) : NULL;

	if (beside && access(beside, F_OK) == 0)
		return STEAL(beside);
	return slice_duplicate(SLICE(KEYMOAT_LIBEXEC "/" FETCH_PROGRAM));
}

/* The program inherits our environment, for the variables that sources name and commands need. */
int fetch_process_spawn(const char *program, const char *argument, int input, int output,
                        pid_t *pid)
{
	char *arguments[] = {(char *)FETCH_PROGRAM, (char *)argument, NULL};
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int code;

	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	if (!(code = posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID)) &&
	    !(code = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO)) &&
	    !(code = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO)) &&
	    !(code = posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1)))
		code = posix_spawn(pid, program, &actions, &attributes, arguments, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return code;
}

/* Writes the job to a memory file, because a pipe could fill up and block the keeper. */
static int write_job(const struct policy_input *input, const struct job *job)
{
	SCOPED(buffer_release) struct buffer bytes = {.limit = JOB_MAX, .sensitive = true};
	SCOPED(fd_close) int fd = memfd_create("keymoat-job", MFD_CLOEXEC);

	job_encode(&bytes, input, job);
	if (fd < 0 || !file_write_all(fd, buffer_slice(&bytes)) || lseek(fd, 0, SEEK_SET) < 0)
		return -1;
	return fd_steal(&fd);
}

void fetch_process_abandon(struct fetch_process *process)
{
	process->done = NULL;
	watch_stop(&process->watch);
	fd_close(&process->fd);
	task_schedule(&process->task);
}

static void fetch_process_free(struct fetch_process *process)
{
	fetch_process_abandon(process);
	task_cancel(&process->task);
	timer_release(&process->deadline);
	buffer_release(&process->output);
	list_remove(&process->link);
	free(process);
}

static void finish(struct fetch_process *process)
{
	fetch_process_done *done = process->done;
	struct job_report report;

	fetch_process_abandon(process);
	if (!report_decode(buffer_slice(&process->output), &report))
		report = (struct job_report){.fault = SLICE(FETCH_PROGRAM " ended without an answer")};
	if (done)
		done(process->owner, &report);
}

static void advance(struct task *task)
{
	struct fetch_process *process = CONTAINER_OF(task, struct fetch_process, task);

	if (process->fd >= 0 && (file_read_all(process->fd, &process->output) || errno != EAGAIN))
		finish(process);
	if (process->fd < 0 && !process->pid)
		fetch_process_free(process);
}

static void on_deadline(struct timer *timer)
{
	struct fetch_process *process = CONTAINER_OF(timer, struct fetch_process, deadline);

	if (process->pid)
		kill(process->pid, SIGKILL);
	finish(process);
}

struct fetch_process *fetch_process_start(struct list *processes, const struct policy_input *input,
                                          const struct job *job, fetch_process_done *done,
                                          void *owner, struct error *error)
{
	SCOPED(memory_release) char *program = fetch_process_locate_program();
	SCOPED(fd_close) int job_fd = write_job(input, job);
	int ends[2] = {-1, -1};
	bool prepared = job_fd >= 0 && pipe2(ends, O_CLOEXEC) == 0;
	SCOPED(fd_close) int ours = ends[0];
	SCOPED(fd_close) int theirs = ends[1];
	pid_t pid = 0;

	if (!prepared || fcntl(ours, F_SETFL, O_NONBLOCK) < 0 ||
	    (errno = fetch_process_spawn(program, NULL, job_fd, theirs, &pid))) {
		error_set_errno(error, "cannot start %s", program);
		return NULL;
	}

	struct fetch_process *process = NEW(struct fetch_process);
	*process = (struct fetch_process){
		.pid = pid,
		.fd = fd_steal(&ours),
		.output = {.limit = REPORT_MAX, .sensitive = true},
		.task.run = advance,
		.done = done,
		.owner = owner,
	};
	list_append(processes, &process->link);
	watch_start(&process->watch, process->fd, EV_READ, &process->task);
	timer_init(&process->deadline, on_deadline);
	timer_set(&process->deadline, job->timeout + OVERTIME);
	return process;
}

void fetch_processes_reap(struct list *processes)
{
	LIST_EACH (process, struct fetch_process, link, processes) {
		if (process->pid && waitpid(process->pid, NULL, WNOHANG) != 0) {
			process->pid = 0;
			task_schedule(&process->task);
		}
	}
}

void fetch_processes_release(struct list *processes)
{
	LIST_EACH (process, struct fetch_process, link, processes)
		fetch_process_free(process);
}
