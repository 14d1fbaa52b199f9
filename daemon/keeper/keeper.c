#include "daemon/keeper/keeper.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "daemon/io/socket.h"
#include "daemon/ipc/confine.h"
#include "daemon/keeper/api/control.h"
#include "daemon/keeper/gather.h"
#include "daemon/keeper/notify.h"
#include "daemon/keeper/owner_link.h"
#include "daemon/keeper/workers/monitor.h"
#include "policy/warn/warn_rule.h"

#include <event2/event.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	EXIT_BAD_CONFIGURATION = 2
};

struct signal_watch {
	struct keeper *keeper;
	struct watch watch;
	struct task task;
};

/* Only this file sees the whole keeper. A component uses only those that are listed before it. */
struct keeper {
	struct runtime runtime;
	struct slots slots;
	struct ports ports;
	struct workers workers;
	struct audit_signer audit_signer;
	struct retention retention;
	struct issuer issuer;
	struct attachments attachments;
	struct grants grants;
	struct pending pending;
	struct publisher publisher;
	struct refresher refresher;
	struct sandbox_manager sandbox_manager;
	struct metrics metrics;
	struct monitor monitor;
	struct control control;
	struct owner_link owner_link;

	struct notifier notifier;
	struct signal_watch signals[4];
	struct sync_waiter in_force; /* waits until the workers have the first or the reloaded policy */
	int status;                  /* to exit with */
};

/*
 * Puts a gathered snapshot in force, and leaves the old one in `*gathered`. All the steps that can
 * fail come before any step that has a visible effect.
 */
static bool adopt(struct keeper *keeper, struct snapshot **gathered, struct error *error)
{
	struct snapshot *snapshot = *gathered;
	SCOPED(fd_close) int exported = -1;

	refresher_fill(&keeper->refresher, snapshot);
	if (keeper->runtime.snapshot)
		snapshot_inherit(snapshot, keeper->runtime.snapshot);
	if ((!keeper->runtime.snapshot ||
	     sandbox_manager_carry(&keeper->sandbox_manager, snapshot, error)) &&
	    slots_assign(&keeper->slots, snapshot, error) &&
	    ports_open(&keeper->ports, snapshot->policy, error) &&
	    (exported = snapshot_export(snapshot, error)) >= 0) {
		if (keeper->runtime.snapshot)
			sandbox_manager_prune(&keeper->sandbox_manager, snapshot->policy);
		*gathered = keeper->runtime.snapshot;
		keeper->runtime.snapshot = snapshot;
		snapshot->policy->grants = &keeper->grants.table.by_sandbox;
		attachments_prune(&keeper->attachments);
		grants_prune(&keeper->grants);
		pending_prune(&keeper->pending);
		decider_restart(&keeper->pending.decider);
		publisher_adopt(&keeper->publisher, fd_steal(&exported));
	}
	const struct policy *in_force =
		keeper->runtime.snapshot ? keeper->runtime.snapshot->policy : NULL;
	ports_keep(&keeper->ports, in_force);
	slots_keep(&keeper->slots, in_force);
	refresher_keep(&keeper->refresher);
	return keeper->runtime.snapshot == snapshot;
}

static bool check_same_state(const struct keeper *keeper, const struct policy *policy,
                             struct error *error)
{
	const char *old = keeper->runtime.snapshot->policy->state;

	return slice_equal(slice_of(policy->state), slice_of(old)) ||
	       error_set(error, "%s: `state` cannot change while keymoat runs: restart it instead",
	                 keeper->runtime.config_path);
}

/* Rereads the file and the CA, and sends the result to the workers. A failure keeps the policy. */
static bool keeper_reload(struct keeper *keeper, const char *user, struct error *error)
{
	if (keeper->runtime.phase == KEEPER_STOPPING)
		return error_set(error, "keymoat is stopping");
	if (keeper->runtime.phase == KEEPER_SERVING)
		notify_reloading(&keeper->notifier);

	SCOPED(snapshot_release)
	struct snapshot *snapshot =
		gather_policy(keeper->runtime.config_path, keeper->runtime.snapshot->input.overlay, error);
	bool adopted = snapshot && check_same_state(keeper, snapshot->policy, error) &&
	               issuer_refresh(&keeper->issuer, user, error) &&
	               gather_rest(snapshot, keeper->runtime.state, error) &&
	               adopt(keeper, &snapshot, error);

	audit_signer_record_reload(&keeper->audit_signer, keeper->runtime.snapshot->policy, user,
	                           adopted ? NULL : error);
	if (adopted) {
		retention_adopt(&keeper->retention);
		metrics_adopt(&keeper->metrics);
	}
	refresher_await(&keeper->refresher, &keeper->in_force);
	/* A private daemon shares its standard error with the sandboxed command, so it stays quiet. */
	if (keeper->runtime.is_private)
		return adopted;
	if (adopted) {
		policy_warn_rules(keeper->runtime.snapshot->policy, warning_print, NULL);
		notice("reloaded %s", keeper->runtime.config_path);
	} else {
		notice("the old policy stays in force: %s", error->text);
	}
	return adopted;
}

/* Begins to stop, and gives open calls time to finish. A second call cuts them off. */
static void keeper_stop(struct keeper *keeper, int status)
{
	bool again = keeper->runtime.phase == KEEPER_STOPPING;

	if (!again)
		notify_stopping(&keeper->notifier);
	keeper->runtime.phase = KEEPER_STOPPING;
	keeper->status = status ? status : keeper->status;
	ports_keep(&keeper->ports, NULL);
	metrics_adopt(&keeper->metrics);
	attachments_close(&keeper->attachments);
	pending_close(&keeper->pending);
	sandbox_manager_unlock(&keeper->sandbox_manager);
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
	fetch_processes_reap(&signalled(task)->refresher.services.fetch_processes);
	ask_hook_reap(&signalled(task)->pending.ask_hook);
	decider_reap(&signalled(task)->pending.decider);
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

	if (keeper->runtime.phase == KEEPER_STARTING) {
		keeper->runtime.phase = KEEPER_SERVING;
		if (!keeper->runtime.is_private)
			notice("ready");
	}
	if (keeper->runtime.phase == KEEPER_SERVING)
		notify_ready(&keeper->notifier);
}

static void on_worker_failed(struct workers *workers)
{
	struct keeper *keeper = CONTAINER_OF(workers, struct keeper, workers);

	if (keeper->runtime.phase == KEEPER_STARTING)
		keeper_stop(keeper, EXIT_FAILURE);
	else if (keeper->runtime.phase == KEEPER_STOPPING)
		keeper->status = EXIT_FAILURE;
}

/* No client is left to wait for, so the second call cuts off what is open. */
static void on_owner_gone(struct channel *channel, bool broken)
{
	struct keeper *keeper = CONTAINER_OF(channel, struct keeper, owner_link.channel);

	keeper_stop(keeper, broken ? EXIT_FAILURE : EXIT_SUCCESS);
	keeper_stop(keeper, EXIT_SUCCESS);
}

static bool on_reload_request(struct api_services *services, const char *user, struct error *error)
{
	return keeper_reload(CONTAINER_OF(services, struct keeper, control.services), user, error);
}

/* Gives each component the others that it uses. They come first in its structure. */
static void connect_components(struct keeper *keeper)
{
	const struct runtime *runtime = &keeper->runtime;
	struct attachments *attachments = &keeper->attachments;
	struct audit_signer *signer = &keeper->audit_signer;
	struct grants *grants = &keeper->grants;
	struct issuer *issuer = &keeper->issuer;
	struct metrics *metrics = &keeper->metrics;
	struct pending *pending = &keeper->pending;
	struct ports *ports = &keeper->ports;
	struct publisher *publisher = &keeper->publisher;
	struct refresher *refresher = &keeper->refresher;
	struct retention *retention = &keeper->retention;
	struct sandbox_manager *manager = &keeper->sandbox_manager;
	struct slots *slots = &keeper->slots;
	struct workers *workers = &keeper->workers;

	*workers = (struct workers){&keeper->monitor, monitor_start_worker, monitor_forget_worker,
	                            .failed = on_worker_failed};
	*retention = (struct retention){runtime, .audit_signer = signer};
	*issuer = (struct issuer){runtime, signer, .workers = workers};
	*attachments = (struct attachments){runtime, signer, .workers = workers};
	*grants = (struct grants){runtime, signer, workers, .slots = slots};
	*pending = (struct pending){runtime, signer, workers, .ask_hook.runtime = runtime,
	                            .decider.runtime = runtime};
	*publisher = (struct publisher){runtime, attachments, ports, workers, .snapshot_fd = -1};
	*refresher = (struct refresher){runtime, publisher, .workers = workers};
	*manager = (struct sandbox_manager){runtime, attachments, signer,    grants,
	                                    pending, ports,       publisher, .slots = slots};
	*metrics = (struct metrics){
		ports, .sources = {runtime, signer, refresher, retention, slots, .workers = workers}};
	keeper->monitor = (struct monitor){runtime, signer,  grants,    issuer,
	                                   metrics, pending, publisher, .slots = slots};
	keeper->control.services =
		(struct api_services){runtime,   attachments, grants, issuer,  pending,
	                          refresher, manager,     slots,  workers, .reload = on_reload_request};
	keeper->owner_link = (struct owner_link){&keeper->runtime, attachments, refresher, pending,
	                                         .handlers.ended = on_owner_gone};
}

static bool open_state(struct keeper *keeper, const struct policy *policy, struct error *error)
{
	SCOPED(memory_release) char *path = state_locate(policy->state, error);

	keeper->runtime.state = path && confine_memory(error) ? state_open(path, error) : NULL;
	return keeper->runtime.state != NULL;
}

static int start(struct keeper *keeper, struct snapshot *gathered, int owner, struct error *error)
{
	SCOPED(snapshot_release) struct snapshot *snapshot = gathered;

	if (!open_state(keeper, snapshot->policy, error))
		return EXIT_FAILURE;
	if (!gather_rest(snapshot, keeper->runtime.state, error))
		return EXIT_BAD_CONFIGURATION;
	/* The owner now has all that it needs, and builds its sandbox while the keeper starts. */
	if (owner >= 0)
		owner_link_open(&keeper->owner_link, owner, snapshot);
	keeper->issuer.mint = leaf_mint_new(keeper->runtime.state->authority, error);
	if (!keeper->issuer.mint || !slots_open(&keeper->slots, error) ||
	    !metrics_open(&keeper->metrics, error) || !adopt(keeper, &snapshot, error) ||
	    !audit_signer_open(&keeper->audit_signer, keeper->runtime.state, error) ||
	    !control_open(&keeper->control, keeper->runtime.state->path, error))
		return EXIT_FAILURE;

	audit_signer_record(&keeper->audit_signer, keeper->runtime.snapshot->policy,
	                    (struct admin_action){.name = "start", .user = keeper->runtime.user});
	retention_adopt(&keeper->retention);
	metrics_adopt(&keeper->metrics);
	if (owner < 0 && !sandbox_manager_open(&keeper->sandbox_manager, error))
		return EXIT_FAILURE;
	if (keeper->sandbox_manager.owns_store &&
	    !control_publish(&keeper->control, keeper->runtime.state->path, error))
		return EXIT_FAILURE;
	if (owner < 0 && keeper->runtime.snapshot->policy->listener_count == 0)
		notice("%s has no `listen` key, so only attached sandboxes are served",
		       keeper->runtime.config_path);
	keeper->in_force.done = on_in_force;
	refresher_await(&keeper->refresher, &keeper->in_force);
	return EXIT_SUCCESS;
}

static void finish(struct keeper *keeper)
{
	control_close(&keeper->control);
	owner_link_close(&keeper->owner_link);
	attachments_close(&keeper->attachments);
	pending_release(&keeper->pending);
	grant_table_release(&keeper->grants.table);
	sandbox_manager_close(&keeper->sandbox_manager);
	workers_release(&keeper->workers);
	explicit_bzero(keeper->monitor.ticket_keys, sizeof keeper->monitor.ticket_keys);
	fd_close(&keeper->publisher.snapshot_fd);
	metrics_close(&keeper->metrics);
	retention_close(&keeper->retention);
	audit_signer_close(&keeper->audit_signer);
	refresher_release(&keeper->refresher);
	ports_keep(&keeper->ports, NULL);
	slots_close(&keeper->slots);
	snapshot_free(keeper->runtime.snapshot);
	leaf_mint_free(keeper->issuer.mint);
	state_free(keeper->runtime.state);
	tool_channels_close(&keeper->runtime.tools);
	free(keeper->runtime.user);
	free(keeper->runtime.run);
	free(keeper->runtime.project);
	notifier_close(&keeper->notifier);
	for (size_t i = 0; i < COUNT_OF(keeper->signals); i++) {
		watch_stop(&keeper->signals[i].watch);
		task_cancel(&keeper->signals[i].task);
	}
}

static int serve(const char *config_path, struct snapshot *gathered, int owner)
{
	struct keeper keeper = {.runtime = {.config_path = config_path,
	                                    .user = audit_signer_own_user(),
	                                    .started = clock_wall(),
	                                    .is_private = owner >= 0}};
	struct error error;

	if (owner < 0)
		notifier_open(&keeper.notifier);
	socket_claim_descriptors();
	loop_open();
	watch_signals(&keeper);
	connect_components(&keeper);
	refresher_init(&keeper.refresher);
	workers_init(&keeper.workers);
	random_fill(keeper.monitor.ticket_keys, sizeof keeper.monitor.ticket_keys);
	keeper.status = start(&keeper, gathered, owner, &error);
	if (keeper.status == EXIT_SUCCESS) {
		loop_run();
		audit_signer_record(&keeper.audit_signer, keeper.runtime.snapshot->policy,
		                    (struct admin_action){.name = "stop"});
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
