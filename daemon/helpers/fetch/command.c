/* Gets a secret from the output of a command. */
#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/os/launch.h"
#include "base/text/text.h"
#include "daemon/helpers/fetch/fetch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/*
 * Stops when the command exits, and not when its output ends: the command may have started a
 * background agent that keeps the output open.
 */
static bool collect(const struct fetch *fetch, pid_t pid, int output, struct buffer *printed,
                    struct error *error)
{
	SCOPED(fd_close) int process = (int)syscall(SYS_pidfd_open, pid, 0);
	struct pollfd watched[] = {{output, POLLIN, 0}, {process, POLLIN, 0}, {STDOUT_FILENO, 0, 0}};
	const char *program = fetch->spec->command.words[0];

	while (!watched[1].revents) {
		int64_t left = fetch->deadline - clock_steady();
		if (left <= 0)
			return error_set(error, "the command %s did not end within its timeout", program);
		if (process < 0 || TEMP_FAILURE_RETRY(poll(watched, COUNT_OF(watched), (int)left)) < 0)
			return error_set_errno(error, "cannot wait for the command %s", program);
		if (watched[2].revents)
			return error_set(error, "the daemon no longer waits for the command %s", program);
		if (file_read_all(output, printed))
			watched[0].fd = -1;
		if (printed->overflowed)
			return error_set(error, "the command %s printed over 1 MiB", program);
	}
	return true;
}

static bool run(const struct fetch *fetch, struct buffer *printed, struct error *error)
{
	const char *const *words = fetch->spec->command.words;
	int ends[2] = {-1, -1}, status = 0;
	bool piped = pipe2(ends, O_CLOEXEC) == 0;
	SCOPED(fd_close) int ours = ends[0];
	SCOPED(fd_close) int theirs = ends[1];
	pid_t pid = 0;

	if (!piped || fcntl(ours, F_SETFL, O_NONBLOCK) < 0 || !launch_command(words, -1, theirs, &pid))
		return error_set_errno(error, "cannot run the command %s", words[0]);
	fd_close(&theirs);

	bool ended = collect(fetch, pid, ours, printed, error);
	if (!ended) {
		kill(-pid, SIGKILL);
		kill(pid, SIGKILL);
	}
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	if (ended && WIFSIGNALED(status))
		return error_set(error, "the command %s died of signal %d", words[0], WTERMSIG(status));
	if (ended && WEXITSTATUS(status))
		return error_set(error, "the command %s exited with status %d; run it yourself to see why",
		                 words[0], WEXITSTATUS(status));
	return ended;
}

bool fetch_command(struct fetch *fetch, struct fetch_result *result, struct error *error)
{
	SCOPED(buffer_release) struct buffer printed = source_buffer();

	result->what = arena_format(&fetch->arena, "the output of %s", fetch->spec->command.words[0]);
	if (!run(fetch, &printed, error))
		return false;
	if (!text_decode(&result->text, buffer_slice(&printed)))
		return error_set(error, "%s holds broken UTF-16", result->what);
	if (!fetch->spec->expiry_pointer)
		return true;

	SCOPED(json_decrefp)
	json_t *document = source_parse(buffer_slice(&result->text), result->what, error);
	return document && fetch_result_expire_at(result, document, fetch->spec->expiry_pointer, error);
}
