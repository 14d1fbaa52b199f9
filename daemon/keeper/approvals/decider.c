#include "daemon/keeper/approvals/decider.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/os/launch.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	ANSWER_MAX = 1024
};

/* Without this pause, a sandbox whose calls crash the command could start it without limit. */
#define PAUSE_AFTER_FAILURE (SECOND / 4)

struct decider_process {
	struct link link;
	struct decider *decider;
	pid_t pid;
	int input, output; /* our ends of its standard input and output */
	struct buffer unsent, answer;
	struct watch reading, writing;
	struct task reader, writer;
};

static const struct decider_spec *spec_of(const struct decider *decider)
{
	return &decider->runtime->snapshot->policy->decider;
}

/* It is reaped only after the kill, so that its process group's id cannot be another's by then. */
static void kill_process(struct decider *decider)
{
	struct decider_process *process = STEAL(decider->process);

	if (!process)
		return;
	kill(-process->pid, SIGKILL);
	watch_stop(&process->reading);
	watch_stop(&process->writing);
	task_cancel(&process->reader);
	task_cancel(&process->writer);
	fd_close(&process->input);
	fd_close(&process->output);
	buffer_release(&process->unsent);
	buffer_release(&process->answer);
	if (waitpid(process->pid, NULL, WNOHANG) == 0)
		list_append(&decider->killed, &process->link);
	else
		free(process);
}

static void conclude(struct decider *decider, enum decision decision, const char *cause)
{
	struct decider_question *question = STEAL(decider->question);

	*decider->awaited = '\0';
	if (question)
		question->decided(question, decision, cause);
}

/* A private daemon shares its standard error with the sandboxed command, so it stays quiet. */
static void fail(struct decider *decider, const char *cause)
{
	if (!decider->runtime->is_private)
		notice("the decider %s", cause);
	kill_process(decider);
	timer_set(&decider->timer, PAUSE_AFTER_FAILURE);
	conclude(decider, DECISION_FAILED, cause);
}

static void write_question(struct task *task)
{
	struct decider_process *process = CONTAINER_OF(task, struct decider_process, writer);
	struct slice unsent = buffer_slice(&process->unsent);
	ssize_t count = write(process->input, unsent.data, unsent.length);

	if (count < 0 && errno != EAGAIN && errno != EINTR) {
		fail(process->decider, "has ended; run it yourself to see why");
		return;
	}
	buffer_consume(&process->unsent, count > 0 ? (size_t)count : 0);
	watch_stop(&process->writing);
	if (buffer_length(&process->unsent))
		watch_start(&process->writing, process->input, EV_WRITE, &process->writer);
}

/* Returns DECISION_FAILED unless `line` is exactly one answer, about the call with this id. */
static enum decision decision_in(struct slice line, const char *awaited)
{
	static const char *const words[] = {
		[DECISION_ALLOW] = "allow", [DECISION_REFUSE] = "refuse", [DECISION_ASK] = "ask"};
	SCOPED(json_decrefp)
	json_t *answer = json_loadb(line.data, line.length, JSON_REJECT_DUPLICATES, NULL);
	const char *id, *word;

	if (!answer || json_unpack(answer, "{s:s, s:s !}", "id", &id, "decision", &word) != 0 ||
	    strcmp(id, awaited) != 0)
		return DECISION_FAILED;
	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (strcmp(word, words[i]) == 0)
			return (enum decision)i;
	return DECISION_FAILED;
}

static void take_answer(struct decider_process *process)
{
	struct decider *decider = process->decider;
	enum decision decision = decision_in(buffer_slice(&process->answer), decider->awaited);

	if (decision == DECISION_FAILED) {
		fail(decider, "wrote something other than the call's `id` and a `decision` of allow, "
		              "refuse or ask, as one line of JSON");
		return;
	}
	buffer_truncate(&process->answer, 0);
	timer_clear(&decider->timer);
	task_schedule(&decider->next);
	conclude(decider, decision, NULL);
}

static void read_answer(struct task *task)
{
	struct decider_process *process = CONTAINER_OF(task, struct decider_process, reader);
	char storage[ANSWER_MAX];
	ssize_t count = read(process->output, storage, sizeof storage);
	struct slice piece = slice_make(storage, count > 0 ? (size_t)count : 0);

	if (count < 0 && (errno == EAGAIN || errno == EINTR))
		return;
	buffer_add(&process->answer, piece);
	if (count <= 0)
		fail(process->decider, "has ended; run it yourself to see why");
	else if (!*process->decider->awaited)
		fail(process->decider, "wrote something when it had not been asked");
	else if (process->answer.overflowed)
		fail(process->decider, "wrote a line of over 1 KiB");
	else if (slice_has(piece, '\n'))
		take_answer(process);
}

static bool start_process(struct decider *decider, struct error *error)
{
	const char *const *words = spec_of(decider)->command.words;
	int pair[2];
	pid_t pid;

	if (pipe2(pair, O_CLOEXEC) < 0)
		return error_set_errno(error, "cannot start");
	SCOPED(fd_close) int its_input = pair[0];
	SCOPED(fd_close) int input = pair[1];
	if (pipe2(pair, O_CLOEXEC) < 0)
		return error_set_errno(error, "cannot start");
	SCOPED(fd_close) int output = pair[0];
	SCOPED(fd_close) int its_output = pair[1];
	if (evutil_make_socket_nonblocking(input) < 0 || evutil_make_socket_nonblocking(output) < 0 ||
	    !launch_command(words, its_input, its_output, &pid))
		return error_set_errno(error, "cannot start %s", words[0]);

	struct decider_process *process = decider->process = NEW(struct decider_process);
	*process = (struct decider_process){
		.decider = decider,
		.pid = pid,
		.input = fd_steal(&input),
		.output = fd_steal(&output),
		.unsent = buffer_growing(SIZE_MAX / 2),
		.answer = buffer_growing(ANSWER_MAX),
		.reader.run = read_answer,
		.writer.run = write_question,
	};
	watch_start(&process->reading, process->output, EV_READ, &process->reader);
	return true;
}

static void ask_next(struct task *task)
{
	struct decider *decider = CONTAINER_OF(task, struct decider, next);
	struct error error;

	if (!decider->waiting.first || timer_is_set(&decider->timer))
		return;
	decider->question = LIST_ITEM(decider->waiting.first, struct decider_question, link);
	list_remove(&decider->question->link);
	if (spec_of(decider)->command.count == 0) { /* a reload has removed it */
		task_schedule(&decider->next);
		conclude(decider, DECISION_ASK, NULL);
		return;
	}
	/* This also bounds what waits to be written to a command that answers without reading. */
	if (decider->process && buffer_length(&decider->process->unsent))
		kill_process(decider);
	if (!decider->process && !start_process(decider, &error)) {
		fail(decider, error.text);
		return;
	}
	snprintf(decider->awaited, sizeof decider->awaited, "%s", decider->question->id);
	timer_set(&decider->timer, spec_of(decider)->timeout);
	buffer_add_text(&decider->process->unsent, decider->question->json);
	buffer_add_byte(&decider->process->unsent, '\n');
	write_question(&decider->process->writer);
}

static void on_timer(struct timer *timer)
{
	struct decider *decider = CONTAINER_OF(timer, struct decider, timer);

	if (*decider->awaited)
		fail(decider, "did not answer within its timeout; does it flush its output?");
	else
		task_schedule(&decider->next);
}

void decider_ask(struct decider *decider, struct decider_question *question)
{
	if (!decider->next.run) {
		decider->next.run = ask_next;
		timer_init(&decider->timer, on_timer);
	}
	list_append(&decider->waiting, &question->link);
	task_schedule(&decider->next);
}

void decider_withdraw(struct decider *decider, struct decider_question *question)
{
	list_remove(&question->link);
	if (decider->question == question)
		decider->question = NULL;
}

void decider_restart(struct decider *decider)
{
	struct decider_question *question = STEAL(decider->question);

	if (!decider->process)
		return;
	kill_process(decider);
	*decider->awaited = '\0';
	timer_clear(&decider->timer);
	if (question)
		list_append(&decider->waiting, &question->link);
	task_schedule(&decider->next);
}

static void forget(struct decider_process *process)
{
	list_remove(&process->link);
	free(process);
}

void decider_reap(struct decider *decider)
{
	LIST_EACH (process, struct decider_process, link, &decider->killed)
		if (waitpid(process->pid, NULL, WNOHANG) != 0)
			forget(process);
}

void decider_release(struct decider *decider)
{
	kill_process(decider);
	LIST_EACH (process, struct decider_process, link, &decider->killed)
		forget(process);
	task_cancel(&decider->next);
	timer_release(&decider->timer);
	*decider = (struct decider){.runtime = decider->runtime};
}
