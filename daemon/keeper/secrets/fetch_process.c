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

/* The program keeps to its timeout by itself. Past that and this, it is stuck. */
#define OVERTIME (15 * SECOND)

struct errand {
	struct link link;
	pid_t pid; /* 0 once it is reaped */
	int fd;    /* its output; -1 once that has ended or is not wanted */
	struct buffer output;
	struct watch watch;
	struct task task;
	struct timer deadline;
	errand_done *done;
	void *owner;
};

/* Beside this program in a build tree, and otherwise where it was installed. */
char *errand_locate_program(void)
{
	SCOPED(memory_release) char *own = realpath("/proc/self/exe", NULL);
	SCOPED(memory_release)
	char *beside = own ? memory_format("%s/" FETCH_PROGRAM, dirname(own)) : NULL;

	if (beside && access(beside, F_OK) == 0)
		return STEAL(beside);
	return slice_duplicate(SLICE(KEYMOAT_LIBEXEC "/" FETCH_PROGRAM));
}

/* It has our environment, for the variables that sources name and that commands need. */
int errand_spawn(const char *program, const char *argument, int input, int output, pid_t *pid)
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

/* In a memory file, since a pipe could fill. */
static int write_job(const struct policy_input *input, const struct job *job)
{
	SCOPED(buffer_release) struct buffer bytes = {.limit = JOB_MAX, .sensitive = true};
	SCOPED(fd_close) int fd = memfd_create("keymoat-job", MFD_CLOEXEC);

	job_encode(&bytes, input, job);
	if (fd < 0 || !file_write_all(fd, buffer_slice(&bytes)) || lseek(fd, 0, SEEK_SET) < 0)
		return -1;
	return fd_steal(&fd);
}

void errand_abandon(struct errand *errand)
{
	errand->done = NULL;
	watch_stop(&errand->watch);
	fd_close(&errand->fd);
	task_schedule(&errand->task);
}

static void errand_free(struct errand *errand)
{
	errand_abandon(errand);
	task_cancel(&errand->task);
	timer_release(&errand->deadline);
	buffer_release(&errand->output);
	list_remove(&errand->link);
	free(errand);
}

static void conclude(struct errand *errand)
{
	errand_done *done = errand->done;
	struct job_report report;

	errand_abandon(errand);
	if (!report_decode(buffer_slice(&errand->output), &report))
		report = (struct job_report){.fault = SLICE(FETCH_PROGRAM " ended without an answer")};
	if (done)
		done(errand->owner, &report);
}

static void attend(struct task *task)
{
	struct errand *errand = CONTAINER_OF(task, struct errand, task);

	if (errand->fd >= 0 && (file_read_all(errand->fd, &errand->output) || errno != EAGAIN))
		conclude(errand);
	if (errand->fd < 0 && !errand->pid)
		errand_free(errand);
}

static void on_deadline(struct timer *timer)
{
	struct errand *errand = CONTAINER_OF(timer, struct errand, deadline);

	if (errand->pid)
		kill(errand->pid, SIGKILL);
	conclude(errand);
}

struct errand *errand_start(struct list *errands, const struct policy_input *input,
                            const struct job *job, errand_done *done, void *owner,
                            struct error *error)
{
	SCOPED(memory_release) char *program = errand_locate_program();
	SCOPED(fd_close) int job_fd = write_job(input, job);
	int ends[2] = {-1, -1};
	bool prepared = job_fd >= 0 && pipe2(ends, O_CLOEXEC) == 0;
	SCOPED(fd_close) int ours = ends[0];
	SCOPED(fd_close) int theirs = ends[1];
	pid_t pid = 0;

	if (!prepared || fcntl(ours, F_SETFL, O_NONBLOCK) < 0 ||
	    (errno = errand_spawn(program, NULL, job_fd, theirs, &pid))) {
		error_set_errno(error, "cannot start %s", program);
		return NULL;
	}

	struct errand *errand = NEW(struct errand);
	*errand = (struct errand){
		.pid = pid,
		.fd = fd_steal(&ours),
		.output = {.limit = REPORT_MAX, .sensitive = true},
		.task.run = attend,
		.done = done,
		.owner = owner,
	};
	list_append(errands, &errand->link);
	watch_start(&errand->watch, errand->fd, EV_READ, &errand->task);
	timer_init(&errand->deadline, on_deadline);
	timer_set(&errand->deadline, job->timeout + OVERTIME);
	return errand;
}

void errands_reap(struct list *errands)
{
	LIST_EACH (errand, struct errand, link, errands) {
		if (errand->pid && waitpid(errand->pid, NULL, WNOHANG) != 0) {
			errand->pid = 0;
			task_schedule(&errand->task);
		}
	}
}

void errands_release(struct list *errands)
{
	LIST_EACH (errand, struct errand, link, errands)
		errand_free(errand);
}
