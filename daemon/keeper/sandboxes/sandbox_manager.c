#include "daemon/keeper/sandboxes/sandbox_manager.h"

#include "base/json/writer.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "daemon/keeper/gather.h"
#include "daemon/state/sandbox_spec_json.h"
#include "daemon/state/sandbox_store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>

struct expiry {
	struct sandbox_manager *manager;
	char *name;
	struct timer timer;
};

static void record(struct sandbox_manager *manager, const char *action,
                   const struct sandbox_spec *spec, const char *user, const char *cause)
{
	SCOPED(buffer_release) struct buffer detail = buffer_growing(SIZE_MAX);

	jsonw_open(&detail, NULL, '{');
	if (cause) {
		jsonw_text(&detail, "cause", cause);
	} else {
		sandbox_spec_describe(&detail, spec);
		sandbox_spec_describe_times(&detail, spec);
	}
	jsonw_close(&detail, '}');
	audit_signer_record_act(manager->audit_signer, manager->runtime->snapshot->policy,
	                        (struct audit_call){
								.reason = REASON_NONE,
								.sandbox = spec->name,
								.labels = spec->labels,
								.from = spec->from,
								.method = slice_of(action),
								.user = slice_of(user),
								.detail = buffer_slice(&detail),
							});
}

/* Timers stand still while the machine sleeps, so the wall clock is read again every so often. */
static void wait_for(struct expiry *expiry, const struct sandbox_spec *spec)
{
	int64_t left = spec->expires - clock_wall();

	timer_set(&expiry->timer, left < 1 ? 1 : left < 10 * SECOND ? left : 10 * SECOND);
}

static void on_expiry_timer(struct timer *timer)
{
	struct expiry *expiry = CONTAINER_OF(timer, struct expiry, timer);
	struct dynamic_sandbox *dynamic =
		policy_sandbox(expiry->manager->runtime->snapshot->policy, slice_of(expiry->name))->dynamic;
	struct error error;

	if (!sandbox_spec_has_expired(&dynamic->spec, clock_wall()))
		wait_for(expiry, &dynamic->spec);
	else if (!sandbox_manager_remove(expiry->manager, dynamic, NULL, "expired", &error))
		notice("%s", error.text);
}

static void expiry_start(struct sandbox_manager *manager, const struct sandbox_spec *spec)
{
	struct expiry *expiry = NEW(struct expiry);

	*expiry = (struct expiry){.manager = manager, .name = slice_duplicate(spec->name)};
	timer_init(&expiry->timer, on_expiry_timer);
	wait_for(expiry, spec);
	table_put(&manager->expiries, slice_of(expiry->name), expiry);
}

static void expiry_free(struct expiry *expiry)
{
	timer_release(&expiry->timer);
	free(expiry->name);
	free(expiry);
}

static void drop_ports(struct sandbox_manager *manager, const struct dynamic_sandbox *dynamic)
{
	for (size_t i = 0; i < dynamic->spec.listen.count; i++)
		ports_drop(manager->ports, &dynamic->listeners[i]);
}

static bool open_ports(struct sandbox_manager *manager, const struct dynamic_sandbox *dynamic,
                       struct error *error)
{
	for (size_t i = 0; i < dynamic->spec.listen.count; i++)
		if (!ports_add(manager->ports, &dynamic->listeners[i], error))
			return error_prefix(error, "cannot listen on %s", dynamic->listeners[i].address);
	return true;
}

static struct dynamic_sandbox *add(struct sandbox_manager *manager, struct snapshot *snapshot,
                                   const struct sandbox_spec *spec, struct error *error)
{
	struct dynamic_sandbox *dynamic = dynamic_sandbox_add(snapshot->policy, spec, error);

	if (dynamic)
		gather_sandbox_credentials(snapshot, manager->runtime->state, &dynamic->sandbox);
	return dynamic;
}

static void forget(struct sandbox_manager *manager, struct dynamic_sandbox *dynamic)
{
	slots_drop(manager->slots, &dynamic->sandbox);
	snapshot_remove(manager->runtime->snapshot, dynamic);
}

static bool fits_message(const struct snapshot *snapshot, const struct dynamic_sandbox *dynamic,
                         struct error *error)
{
	SCOPED(buffer_release) struct buffer body = {.limit = CHANNEL_BODY_MAX, .sensitive = true};

	snapshot_encode_dynamic_sandbox(&body, snapshot, dynamic);
	return !body.overflowed || error_set(error, "its placeholders take over 32 KiB");
}

static struct dynamic_sandbox *admit(struct sandbox_manager *manager,
                                     const struct sandbox_spec *spec, struct error *error)
{
	struct dynamic_sandbox *dynamic = add(manager, manager->runtime->snapshot, spec, error);

	if (dynamic &&
	    !(fits_message(manager->runtime->snapshot, dynamic, error) &&
	      slots_give(manager->slots, manager->runtime->snapshot, &dynamic->sandbox, error)))
		forget(manager, STEAL(dynamic));
	return dynamic;
}

static void serve(struct sandbox_manager *manager, const struct dynamic_sandbox *dynamic)
{
	if (dynamic->spec.expires)
		expiry_start(manager, &dynamic->spec);
	publisher_add_sandbox(manager->publisher, dynamic);
}

struct dynamic_sandbox *sandbox_manager_create(struct sandbox_manager *manager,
                                               const struct sandbox_spec *spec, const char *user,
                                               struct error *error)
{
	struct dynamic_sandbox *dynamic = admit(manager, spec, error);

	if (!dynamic)
		return NULL;
	if (!open_ports(manager, dynamic, error) ||
	    !sandbox_store_write(manager->runtime->state->path, spec, error)) {
		drop_ports(manager, dynamic);
		forget(manager, dynamic);
		return NULL;
	}
	record(manager, "create", spec, user, NULL);
	serve(manager, dynamic);
	return dynamic;
}

/* The sandbox must have no children. The caller closes its ports. */
static bool end(struct sandbox_manager *manager, struct dynamic_sandbox *dynamic, const char *user,
                const char *cause, struct error *error)
{
	struct expiry *expiry = table_remove(&manager->expiries, dynamic->spec.name);
	bool erased = sandbox_store_erase(manager->runtime->state->path, &dynamic->spec, error);

	if (expiry)
		expiry_free(expiry);
	attachments_forget(manager->attachments, dynamic->sandbox.name);
	grants_forget(manager->grants, dynamic->spec.name);
	pending_forget(manager->pending, dynamic->spec.name);
	record(manager, "remove", &dynamic->spec, user, cause);
	publisher_remove_sandbox(manager->publisher, dynamic);
	forget(manager, dynamic);
	return erased;
}

static struct dynamic_sandbox *dynamic_sandbox_at(struct link *link)
{
	return LIST_ITEM(link, struct dynamic_sandbox, link);
}

bool sandbox_manager_remove(struct sandbox_manager *manager, struct dynamic_sandbox *dynamic,
                            const char *user, const char *cause, struct error *error)
{
	struct dynamic_sandbox *next =
		dynamic_sandbox_at(manager->runtime->snapshot->policy->dynamic.last);
	bool erased = true;

	while (dynamic->child_count) {
		struct dynamic_sandbox *other = next;
		next = dynamic_sandbox_at(other->link.previous);
		if (sandbox_descends_from(&other->sandbox, &dynamic->sandbox)) {
			drop_ports(manager, other);
			erased &= end(manager, other, user, "parent_removed", error);
		}
	}
	drop_ports(manager, dynamic);
	erased &= end(manager, dynamic, user, cause, error);
	return (erased && sandbox_store_sync(manager->runtime->state->path, error)) ||
	       error_prefix(error, "a sandbox has ended, but a restart may bring it back");
}

bool sandbox_manager_carry(struct sandbox_manager *manager, struct snapshot *next,
                           struct error *error)
{
	LIST_EACH (dynamic, struct dynamic_sandbox, link,
	           &manager->runtime->snapshot->policy->dynamic) {
		const struct sandbox_spec *spec = &dynamic->spec;
		if ((dynamic_sandbox_has_template_and_parent(next->policy, spec) ||
		     policy_sandbox(next->policy, spec->name)) &&
		    !add(manager, next, spec, error))
			return error_prefix(error,
			                    "the file clashes with sandbox %s, which `keymoat sandbox rm` "
			                    "would remove",
			                    dynamic->sandbox.name);
	}
	return true;
}

static const char *cause_of_ending(const struct policy *policy, const struct sandbox_spec *spec)
{
	if (sandbox_spec_has_expired(spec, clock_wall()))
		return "expired";
	if (dynamic_sandbox_has_template_and_parent(policy, spec))
		return "clash";
	return policy_sandbox(policy, spec->from) ? "parent_removed" : "template_removed";
}

void sandbox_manager_prune(struct sandbox_manager *manager, const struct policy *next)
{
	const struct list *all = &manager->runtime->snapshot->policy->dynamic;
	size_t count = all->count;
	bool erased = true;
	struct error error;

	for (struct dynamic_sandbox *dynamic = dynamic_sandbox_at(all->last), *earlier; dynamic;
	     dynamic = earlier) {
		earlier = dynamic_sandbox_at(dynamic->link.previous);
		if (!policy_sandbox(next, dynamic->spec.name))
			erased &= end(manager, dynamic, NULL, cause_of_ending(next, &dynamic->spec), &error);
	}
	if (all->count < count &&
	    !(erased && sandbox_store_sync(manager->runtime->state->path, &error)))
		notice("%s", error.text);
}

static void restore(const struct sandbox_spec *spec, void *context)
{
	struct sandbox_manager *manager = context;
	struct error error;
	bool expired = sandbox_spec_has_expired(spec, clock_wall());
	const struct dynamic_sandbox *dynamic = expired ? NULL : admit(manager, spec, &error);

	if (dynamic) {
		if (!open_ports(manager, dynamic, &error))
			notice("sandbox %s: %s", dynamic->sandbox.name, error.text);
		serve(manager, dynamic);
		return;
	}
	if (!expired)
		notice("sandbox %.*s is removed: %s", SLICE_ARGS(spec->name), error.text);
	record(manager, "remove", spec, NULL,
	       cause_of_ending(manager->runtime->snapshot->policy, spec));
	if (!sandbox_store_erase(manager->runtime->state->path, spec, &error))
		notice("%s", error.text);
}

bool sandbox_manager_open(struct sandbox_manager *manager, struct error *error)
{
	const char *state_path = manager->runtime->state->path;
	SCOPED(memory_release) char *folder = memory_format("%s/" SANDBOX_STORE_FOLDER, state_path);

	if (!file_make_folders(folder, 0700, error))
		return false;
	SCOPED(fd_close) int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) < 0)
		return errno == EWOULDBLOCK || error_set_errno(error, "cannot lock %s", folder);
	manager->owns_store = true;
	manager->lock = fd_steal(&lock);
	return sandbox_store_read(state_path, restore, manager, error);
}

void sandbox_manager_unlock(struct sandbox_manager *manager)
{
	if (manager->owns_store)
		fd_close(&manager->lock);
	manager->owns_store = false;
}

void sandbox_manager_close(struct sandbox_manager *manager)
{
	struct expiry *expiry;

	sandbox_manager_unlock(manager);
	TABLE_EACH (expiry, &manager->expiries)
		expiry_free(expiry);
	table_release(&manager->expiries);
}
