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

	refresher_fill(&keeper->refresher, snapshot);
	if (keeper->snapshot)
		snapshot_inherit(snapshot, keeper->snapshot);
	if ((!keeper->snapshot || sandbox_manager_carry(keeper, snapshot, error)) &&
	    slots_assign(&keeper->slots, snapshot, error) &&
	    ports_open(&keeper->ports, snapshot->policy, error) &&
	    (exported = snapshot_export(snapshot, error)) >= 0) {
		if (keeper->snapshot)
			sandbox_manager_prune(keeper, snapshot->policy);
		*gathered = keeper->snapshot;
		keeper->snapshot = snapshot;
		snapshot->policy->grants = &keeper->grants.table.by_sandbox;
		attachments_prune(keeper);
		grants_prune(keeper);
		pending_prune(keeper);
		workers_adopt(&keeper->workers, fd_steal(&exported));
	}
	const struct policy *in_force = keeper->snapshot ? keeper->snapshot->policy : NULL;
	ports_keep(&keeper->ports, in_force);
	slots_keep(&keeper->slots, in_force);
	refresher_keep(&keeper->refresher);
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

	audit_signer_record(&keeper->audit_signer, "reload", user, keeper->snapshot->policy,
	                    adopted ? NULL : error);
	if (adopted) {
		retention_adopt(&keeper->retention);
		metrics_adopt(&keeper->metrics);
	}
	refresher_await(&keeper->refresher, &keeper->in_force);
	/* A private daemon's standard error is the command's screen. */
	if (keeper->owner_link.held)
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
	sandbox_manager_resign(keeper);
	workers_stop(&keeper->workers, again || status);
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
	workers_reap(&signalled(task)->workers);
	fetch_processes_reap(&signalled(task)->refresher.fetch_processes);
	ask_hook_reap(signalled(task));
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
		if (!keeper->owner_link.held)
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
		owner_link_open(&keeper->owner_link, owner, snapshot);
	keeper->mint = leaf_mint_new(keeper->state->authority, error);
	if (!keeper->mint || !slots_open(&keeper->slots, error) ||
	    !metrics_open(&keeper->metrics, error) || !adopt(keeper, &snapshot, error) ||
	    !audit_signer_open(&keeper->audit_signer, keeper->state, error) ||
	    !control_open(&keeper->control, keeper->state->path, error))
		return EXIT_FAILURE;

	audit_signer_record(&keeper->audit_signer, "start", keeper->user, keeper->snapshot->policy,
	                    NULL);
	retention_adopt(&keeper->retention);
	metrics_adopt(&keeper->metrics);
	if (owner < 0 && !sandbox_manager_open(keeper, error))
		return EXIT_FAILURE;
	if (owner < 0 && keeper->snapshot->policy->listener_count == 0)
		notice("%s has no `listen` key, so only attached sandboxes are served",
		       keeper->config_path);
	keeper->in_force.done = on_in_force;
	refresher_await(&keeper->refresher, &keeper->in_force);
	return EXIT_SUCCESS;
}

static void finish(struct keeper *keeper)
{
	control_close(&keeper->control);
	owner_link_close(&keeper->owner_link);
	attachments_close(keeper);
	pending_close(keeper);
	grant_table_release(&keeper->grants.table);
	sandbox_manager_close(keeper);
	workers_release(&keeper->workers);
	metrics_close(&keeper->metrics);
	retention_close(&keeper->retention);
	audit_signer_close(&keeper->audit_signer);
	refresher_release(&keeper->refresher);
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
		.config_path = config_path, .user = audit_signer_own_user(), .started = clock_wall()};
	struct error error;

	if (owner < 0)
		notifier_open(&keeper.notifier);
	socket_claim_descriptors();
	loop_open();
	watch_signals(&keeper);
	refresher_init(&keeper.refresher);
	workers_init(&keeper.workers);
	keeper.status = start(&keeper, gathered, owner, &error);
	if (keeper.status == EXIT_SUCCESS) {
		loop_run();
		audit_signer_record(&keeper.audit_signer, "stop", NULL, keeper.snapshot->policy, NULL);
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
