#include "daemon/keeper/keeper.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "daemon/io/socket.h"
#include "daemon/ipc/confine.h"
#include "daemon/keeper/gather.h"
#include "daemon/keeper/workers/issuer.h"
#include "policy/warn/warn_rule.h"

#include <event2/event.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	EXIT_BAD_CONFIGURATION = 2
};

/* Puts a gathered snapshot in force. Each step that can fail comes before any that shows. */
static bool adopt(struct keeper *keeper, struct snapshot **gathered, struct error *error)
{
	struct snapshot *snapshot = *gathered;
	SCOPED(fd_close) int exported = -1;

	supply_fill(&keeper->supply, snapshot);
	if (keeper->snapshot)
		snapshot_inherit(snapshot, keeper->snapshot);
	if ((!keeper->snapshot || roster_carry(keeper, snapshot, error)) &&
	    slots_assign(&keeper->slots, snapshot, error) &&
	    ports_open(&keeper->ports, snapshot->policy, error) &&
	    (exported = snapshot_export(snapshot, error)) >= 0) {
		if (keeper->snapshot)
			roster_prune(keeper, snapshot->policy);
		*gathered = keeper->snapshot;
		keeper->snapshot = snapshot;
		snapshot->policy->grants = &keeper->grants.book.by_sandbox;
		attachments_prune(keeper);
		grants_prune(keeper);
		pending_prune(keeper);
		crew_adopt(&keeper->crew, fd_steal(&exported));
	}
	const struct policy *in_force = keeper->snapshot ? keeper->snapshot->policy : NULL;
	ports_keep(&keeper->ports, in_force);
	slots_keep(&keeper->slots, in_force);
	supply_keep(&keeper->supply);
	return keeper->snapshot == snapshot;
}

static bool check_same_state(const struct keeper *keeper, const struct policy *policy,
                             struct error *error)
{
	const char *old = keeper->snapshot->policy->state;

	return slice_equal(slice_of(policy->state), slice_of(old)) ||
	       error_set(error, "%s: `state` cannot change while keymoat runs: restart it instead",
	                 keeper->config_path);
}

bool keeper_reload(struct keeper *keeper, const char *user, struct error *error)
{
	if (keeper->phase == KEEPER_STOPPING)
		return error_set(error, "keymoat is stopping");
	if (keeper->phase == KEEPER_SERVING)
		notify_reloading(&keeper->notifier);

	SCOPED(snapshot_release)
	struct snapshot *snapshot =
		gather_policy(keeper->config_path, keeper->snapshot->input.overlay, error);
	bool adopted = snapshot && check_same_state(keeper, snapshot->policy, error) &&
	               issuer_refresh(keeper, user, error) &&
	               gather_rest(snapshot, keeper->state, error) && adopt(keeper, &snapshot, error);

	ledger_record(&keeper->ledger, "reload", user, keeper->snapshot->policy,
	              adopted ? NULL : error);
	if (adopted) {
		retention_adopt(&keeper->retention);
		metrics_adopt(&keeper->metrics);
	}
	supply_await(&keeper->supply, &keeper->in_force);
	/* A private daemon's standard error is the command's screen. */
	if (keeper->leash.held)
		return adopted;
	if (adopted) {
		policy_warn_rules(keeper->snapshot->policy, warning_print, NULL);
		notice("reloaded %s", keeper->config_path);
	} else {
		notice("the old policy stays in force: %s", error->text);
	}
	return adopted;
}

void keeper_forget_sandbox(struct keeper *keeper, const char *name)
{
	attachments_forget(keeper, name);
	grants_forget(keeper, slice_of(name));
	pending_forget(keeper, slice_of(name));
}

void keeper_stop(struct keeper *keeper, int status)
{
	bool again = keeper->phase == KEEPER_STOPPING;

	if (!again)
		notify_stopping(&keeper->notifier);
	keeper->phase = KEEPER_STOPPING;
	keeper->status = status ? status : keeper->status;
	ports_keep(&keeper->ports, NULL);
	metrics_adopt(&keeper->metrics);
	attachments_close(keeper);
	pending_close(keeper);
	roster_resign(keeper);
	crew_stop(&keeper->crew, again || status);
}

static struct keeper *signalled(struct task *task)
{
	return CONTAINER_OF(task, struct signal_watch, task)->keeper;
}

static void on_stop_signal(struct task *task)
{
	keeper_stop(signalled(task), EXIT_SUCCESS);
}

static void on_reload_signal(struct task *task)
{
	struct error reported;

	(void)!keeper_reload(signalled(task), NULL, &reported);
}

static void on_child_signal(struct task *task)
{
	crew_reap(&signalled(task)->crew);
	errands_reap(&signalled(task)->supply.errands);
	bell_reap(signalled(task));
}

static void watch_signals(struct keeper *keeper)
{
	static const struct {
		int number;
		void (*run)(struct task *task);
	} handlers[COUNT_OF(keeper->signals)] = {
		{SIGTERM, on_stop_signal},
		{SIGINT, on_stop_signal},
		{SIGHUP, on_reload_signal},
		{SIGCHLD, on_child_signal},
	};
	sigset_t wanted;

	sigemptyset(&wanted);
	for (size_t i = 0; i < COUNT_OF(handlers); i++) {
		struct signal_watch *signal = &keeper->signals[i];
		*signal = (struct signal_watch){.keeper = keeper, .task.run = handlers[i].run};
		watch_start(&signal->watch, handlers[i].number, EV_SIGNAL, &signal->task);
		sigaddset(&wanted, handlers[i].number);
	}
	sigprocmask(SIG_UNBLOCK, &wanted, NULL);
}

static void on_in_force(struct sync_waiter *waiter)
{
	struct keeper *keeper = CONTAINER_OF(waiter, struct keeper, in_force);

	if (keeper->phase == KEEPER_STARTING) {
		keeper->phase = KEEPER_SERVING;
		if (!keeper->leash.held)
			notice("ready");
	}
	if (keeper->phase == KEEPER_SERVING)
		notify_ready(&keeper->notifier);
}

static bool open_state(struct keeper *keeper, const struct policy *policy, struct error *error)
{
	SCOPED(memory_release) char *path = state_locate(policy->state, error);

	keeper->state = path && confine_memory(error) ? state_open(path, error) : NULL;
	return keeper->state != NULL;
}

static int start(struct keeper *keeper, struct snapshot *gathered, int owner, struct error *error)
{
	SCOPED(snapshot_release) struct snapshot *snapshot = gathered;

	if (!open_state(keeper, snapshot->policy, error))
		return EXIT_FAILURE;
	if (!gather_rest(snapshot, keeper->state, error))
		return EXIT_BAD_CONFIGURATION;
	/* That is all that an owner needs, to build its sandbox while we do the rest. */
	if (owner >= 0)
		leash_open(&keeper->leash, owner, snapshot);
	keeper->mint = leaf_mint_new(keeper->state->authority, error);
	if (!keeper->mint || !slots_open(&keeper->slots, error) ||
	    !metrics_open(&keeper->metrics, error) || !adopt(keeper, &snapshot, error) ||
	    !ledger_open(&keeper->ledger, keeper->state, error) ||
	    !control_open(&keeper->control, keeper->state->path, error))
		return EXIT_FAILURE;

	ledger_record(&keeper->ledger, "start", keeper->user, keeper->snapshot->policy, NULL);
	retention_adopt(&keeper->retention);
	metrics_adopt(&keeper->metrics);
	if (owner < 0 && !roster_open(keeper, error))
		return EXIT_FAILURE;
	if (owner < 0 && keeper->snapshot->policy->listener_count == 0)
		notice("%s has no `listen` key, so only attached sandboxes are served",
		       keeper->config_path);
	keeper->in_force.done = on_in_force;
	supply_await(&keeper->supply, &keeper->in_force);
	return EXIT_SUCCESS;
}

static void finish(struct keeper *keeper)
{
	control_close(&keeper->control);
	leash_close(&keeper->leash);
	attachments_close(keeper);
	pending_close(keeper);
	grant_book_release(&keeper->grants.book);
	roster_close(keeper);
	crew_release(&keeper->crew);
	metrics_close(&keeper->metrics);
	retention_close(&keeper->retention);
	ledger_close(&keeper->ledger);
	supply_release(&keeper->supply);
	ports_keep(&keeper->ports, NULL);
	slots_close(&keeper->slots);
	snapshot_free(keeper->snapshot);
	leaf_mint_free(keeper->mint);
	state_free(keeper->state);
	free(keeper->user);
	notifier_close(&keeper->notifier);
	for (size_t i = 0; i < COUNT_OF(keeper->signals); i++) {
		watch_stop(&keeper->signals[i].watch);
		task_cancel(&keeper->signals[i].task);
	}
}

static int serve(const char *config_path, struct snapshot *gathered, int owner)
{
	struct keeper keeper = {
		.config_path = config_path, .user = ledger_own_user(), .started = clock_wall()};
	struct error error;

	if (owner < 0)
		notifier_open(&keeper.notifier);
	socket_claim_descriptors();
	loop_open();
	watch_signals(&keeper);
	supply_init(&keeper.supply);
	crew_init(&keeper.crew);
	keeper.status = start(&keeper, gathered, owner, &error);
	if (keeper.status == EXIT_SUCCESS) {
		loop_run();
		ledger_record(&keeper.ledger, "stop", NULL, keeper.snapshot->policy, NULL);
	} else {
		notice("%s", error.text);
	}
	finish(&keeper);
	loop_close();
	return keeper.status;
}

int keeper_serve(const char *config_path)
{
	struct error error;
	struct snapshot *gathered = gather_policy(config_path, (struct slice){0}, &error);

	if (!gathered) {
		notice("%s", error.text);
		return EXIT_BAD_CONFIGURATION;
	}
	policy_warn_rules(gathered->policy, warning_print, NULL);
	return serve(config_path, gathered, -1);
}

int keeper_serve_private(struct snapshot *gathered, int owner)
{
	SCOPED(memory_release) char *path = slice_duplicate(gathered->input.path);

	return serve(strcmp(path, POLICY_NO_FILE) == 0 ? NULL : path, gathered, owner);
}
