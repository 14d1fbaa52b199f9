/*
 * Keeps a login fresh by running the vendor's own client on the host. The client spends the refresh
 * token and rewrites its file, and the daemon then reads the new access token from that file.
 */
#include "base/os/clock.h"
#include "broker/sources/expiry.h"
#include "broker/sources/source.h"
#include "daemon/cli/commands/agent/agent_run.h"
#include "daemon/cli/commands/agent/agent_trial.h"

#include "base/os/file.h"
#include "base/os/launch.h"
#include "daemon/sandbox/run/alert.h"
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOCK_FILE "renewal.lock"
#define CLIENT_TIMEOUT MINUTE
#define RETRY_PAUSE MINUTE
#define WARN_BEFORE (15 * MINUTE)

enum {
	POLL_SECONDS =
		2 /* the clock is read this often, because timers stop while the machine sleeps */
};

struct renewal {
	const struct agent *agent;
	const struct agent_login *login;
	const struct secret_spec *secret; /* NULL if the agent has no login */
	const char *lock;
	bool can_renew;
};

static struct renewal renewal_of(const struct agent_run *self, struct run *run)
{
	struct renewal renewal = {self->agent, self->login,
	                          .lock = arena_format(&run->arena, "%s/" LOCK_FILE, run->state)};

	if (self->login) {
		renewal.secret = agent_held_secret(run->snapshot->policy, self->login->secret);
		renewal.can_renew = renewal.secret && renewal.secret->is_login && self->login->renew.count;
	}
	return renewal;
}

/* Returns 0 if no expiry is known. */
static int64_t read_expiry(const struct renewal *renewal)
{
	SCOPED(secret_release) struct secret value = {0};
	const struct secret_spec *secret = renewal->secret;
	struct error unreadable;

	return secret && !secret->from.fetch && source_read(&secret->from, &value, &unreadable)
	           ? expiry_find(&secret->from, secret_reveal(&value))
	           : 0;
}

static bool is_due(const struct renewal *renewal, int64_t expiry)
{
	return expiry && expiry - clock_wall() <
	                     (renewal->can_renew ? renewal->login->renew_before : WARN_BEFORE);
}

/* A refresh token may be good for one use only, so the runs of one user take turns. */
static void renew(const struct renewal *renewal)
{
	SCOPED(fd_close) int lock = open(renewal->lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (flock(lock, LOCK_EX) == 0 && is_due(renewal, read_expiry(renewal)))
		(void)!launch_run(renewal->login->renew.words, -1, NULL, -1, CLIENT_TIMEOUT);
}

static void describe(const struct renewal *renewal, int64_t expiry, struct error *text)
{
	SCOPED(arena_release) struct arena arena = {0};
	const struct agent *agent = renewal->agent;
	int64_t minutes = (expiry - clock_wall() + MINUTE - 1) / MINUTE;

	error_write(
		text, "%s %s%s: %s", renewal->secret->name,
		minutes > 0 ? arena_format(&arena, "expires in %" PRId64 " min", minutes) : "has expired",
		renewal->can_renew ? arena_format(&arena, ", and %s did not renew it", agent->summary) : "",
		renewal->secret->is_login && agent->log_in
			? arena_format(&arena, "log in again with `%s`", agent->log_in)
			: "replace it");
}

/*
 * The client runs outside the sandbox, so it must not come from a folder that the sandbox writes.
 * With a key in its environment, it would use that and leave the login alone.
 */
static bool prepare_environment(const struct renewal *renewal, struct run *run)
{
	for (size_t i = 0; renewal->can_renew && i < renewal->agent->login_count; i++)
		unsetenv(renewal->agent->logins[i].secret);
	return setenv("PATH", layout_trusted_path(&run->layout), true) == 0;
}

bool agent_renewal_check(struct agent_run *self, struct run *run, struct error *error)
{
	const struct renewal renewal = renewal_of(self, run);
	int64_t expiry = read_expiry(&renewal);

	if (!expiry || expiry > clock_wall())
		return true;
	if (renewal.can_renew) {
		notice("%s has expired, so %s renews it", renewal.secret->name, self->agent->summary);

		pid_t child = fork();
		if (child == 0) {
			if (prepare_environment(&renewal, run))
				renew(&renewal);
			_exit(EXIT_SUCCESS);
		}
		if (child > 0)
			TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
		expiry = read_expiry(&renewal);
	}
	if (expiry > clock_wall())
		return true;
	describe(&renewal, expiry, error);
	return false;
}

static _Noreturn void keep_fresh(const struct renewal *renewal)
{
	int64_t next_try = 0, warned_of = 0;
	struct error warning;

	for (;; sleep(POLL_SECONDS)) {
		if (renewal->can_renew && clock_boot() >= next_try &&
		    is_due(renewal, read_expiry(renewal))) {
			renew(renewal);
			next_try = clock_boot() + RETRY_PAUSE;
		}

		int64_t expiry = read_expiry(renewal);
		if (!is_due(renewal, expiry) || expiry == warned_of)
			continue;
		warned_of = expiry;
		describe(renewal, expiry, &warning);
		notice("%s", warning.text);
		/* A full-screen agent may draw over that line. */
		alert_announce(warning.text, getenv("PATH"));
	}
}

void agent_renewal_start(struct agent_run *self, struct run *run)
{
	const struct renewal renewal = renewal_of(self, run);
	pid_t parent = getpid();

	if (!read_expiry(&renewal))
		return;
	self->renewer = fork();
	if (self->renewer < 0)
		notice("cannot start the process that watches the login's expiry");
	if (self->renewer != 0)
		return;
	/* In a session of its own, it gets no signal that is meant for the agent. */
	if (setsid() < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent ||
	    !prepare_environment(&renewal, run))
		_exit(EXIT_FAILURE);
	closefrom(STDERR_FILENO + 1);
	keep_fresh(&renewal);
}

/* A client that is renewing the login is left to finish, or its new refresh token would be lost. */
void agent_renewal_stop(struct agent_run *self)
{
	if (self->renewer > 0 && kill(self->renewer, SIGKILL) == 0)
		TEMP_FAILURE_RETRY(waitpid(self->renewer, NULL, 0));
	self->renewer = 0;
}
