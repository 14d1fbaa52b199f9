#include "daemon/keeper/sandboxes/sandbox_manager.h"

#include "base/json/writer.h"
#include "base/memory.h"
#include "base/os/file.h"
#include "daemon/keeper/gather.h"
#include "daemon/keeper/keeper.h"
#include "daemon/state/sandbox_spec_json.h"
#include "daemon/state/sandbox_store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>

struct term {
	struct keeper *keeper;
	char *name;
	struct timer timer;
};

static void record(struct keeper *keeper, const char *action, const struct charter *charter,
                   const char *user, const char *cause)
{
	SCOPED(buffer_release) struct buffer detail = buffer_growing(SIZE_MAX);

	jsonw_open(&detail, NULL, '{');
	if (cause) {
		jsonw_text(&detail, "cause", cause);
	} else {
		charter_describe(&detail, charter);
		charter_describe_times(&detail, charter);
	}
	jsonw_close(&detail, '}');
	ledger_record_act(&keeper->ledger, keeper->snapshot->policy,
	                  (struct audit_call){
						  .reason = REASON_NONE,
						  .sandbox = charter->name,
						  .labels = charter->labels,
						  .from = charter->from,
						  .method = slice_of(action),
						  .user = slice_of(user),
						  .detail = buffer_slice(&detail),
					  });
}

/* Timers stand still while the machine sleeps, so the wall clock is read again every so often. */
static void wait_for(struct term *term, const struct charter *charter)
{
	int64_t left = charter->expires - clock_wall();

	timer_set(&term->timer, left < 1 ? 1 : left < 10 * SECOND ? left : 10 * SECOND);
}

static void on_term(struct timer *timer)
{
	struct term *term = CONTAINER_OF(timer, struct term, timer);
	struct made *made = policy_sandbox(term->keeper->snapshot->policy, slice_of(term->name))->made;
	struct error error;

	if (!charter_has_expired(&made->charter, clock_wall()))
		wait_for(term, &made->charter);
	else if (!roster_remove(term->keeper, made, NULL, "expired", &error))
		notice("%s", error.text);
}

static void term_start(struct keeper *keeper, const struct charter *charter)
{
	struct term *term = NEW(struct term);

	*term = (struct term){.keeper = keeper, .name = slice_duplicate(charter->name)};
	timer_init(&term->timer, on_term);
	wait_for(term, charter);
	table_put(&keeper->roster.terms, slice_of(term->name), term);
}

static void term_free(struct term *term)
{
	timer_release(&term->timer);
	free(term->name);
	free(term);
}

static void drop_ports(struct keeper *keeper, const struct made *made)
{
	for (size_t i = 0; i < made->charter.listen.count; i++)
		ports_drop(&keeper->ports, &made->listeners[i]);
}

static bool open_ports(struct keeper *keeper, const struct made *made, struct error *error)
{
	for (size_t i = 0; i < made->charter.listen.count; i++)
		if (!ports_add(&keeper->ports, &made->listeners[i], error))
			return error_prefix(error, "cannot listen on %s", made->listeners[i].address);
	return true;
}

static struct made *add(struct keeper *keeper, struct snapshot *snapshot,
                        const struct charter *charter, struct error *error)
{
	struct made *made = made_add(snapshot->policy, charter, error);

	if (made)
		gather_badge(snapshot, keeper->state, &made->sandbox);
	return made;
}

static void forget(struct keeper *keeper, struct made *made)
{
	slots_drop(&keeper->slots, &made->sandbox);
	snapshot_remove(keeper->snapshot, made);
}

static bool fits_message(const struct snapshot *snapshot, const struct made *made,
                         struct error *error)
{
	SCOPED(buffer_release) struct buffer body = {.limit = CHANNEL_BODY_MAX, .sensitive = true};

	snapshot_encode_made(&body, snapshot, made);
	return !body.overflowed || error_set(error, "its placeholders take over 32 KiB");
}

static struct made *admit(struct keeper *keeper, const struct charter *charter, struct error *error)
{
	struct made *made = add(keeper, keeper->snapshot, charter, error);

	if (made && !(fits_message(keeper->snapshot, made, error) &&
	              slots_give(&keeper->slots, keeper->snapshot, &made->sandbox, error)))
		forget(keeper, STEAL(made));
	return made;
}

static void serve(struct keeper *keeper, const struct made *made)
{
	if (made->charter.expires)
		term_start(keeper, &made->charter);
	crew_add_sandbox(&keeper->crew, made);
}

struct made *roster_create(struct keeper *keeper, const struct charter *charter, const char *user,
                           struct error *error)
{
	struct made *made = admit(keeper, charter, error);

	if (!made)
		return NULL;
	if (!open_ports(keeper, made, error) || !register_write(keeper->state->path, charter, error)) {
		drop_ports(keeper, made);
		forget(keeper, made);
		return NULL;
	}
	record(keeper, "create", charter, user, NULL);
	serve(keeper, made);
	return made;
}

/* It has no children. Its ports are the caller's to close. */
static bool end(struct keeper *keeper, struct made *made, const char *user, const char *cause,
                struct error *error)
{
	struct term *term = table_get(&keeper->roster.terms, made->charter.name);
	bool erased = register_erase(keeper->state->path, &made->charter, error);

	if (term) {
		table_remove(&keeper->roster.terms, made->charter.name);
		term_free(term);
	}
	keeper_forget_sandbox(keeper, made->sandbox.name);
	record(keeper, "remove", &made->charter, user, cause);
	crew_remove_sandbox(&keeper->crew, made);
	forget(keeper, made);
	return erased;
}

static struct made *made_at(struct link *link)
{
	return LIST_ITEM(link, struct made, link);
}

bool roster_remove(struct keeper *keeper, struct made *made, const char *user, const char *cause,
                   struct error *error)
{
	struct made *next = made_at(keeper->snapshot->policy->made.last);
	bool erased = true;

	while (made->child_count) {
		struct made *other = next;
		next = made_at(other->link.previous);
		if (sandbox_descends_from(&other->sandbox, &made->sandbox)) {
			drop_ports(keeper, other);
			erased &= end(keeper, other, user, "parent_removed", error);
		}
	}
	drop_ports(keeper, made);
	erased &= end(keeper, made, user, cause, error);
	return (erased && register_sync(keeper->state->path, error)) ||
	       error_prefix(error, "a sandbox has ended, but a restart may bring it back");
}

bool roster_carry(struct keeper *keeper, struct snapshot *next, struct error *error)
{
	LIST_EACH (made, struct made, link, &keeper->snapshot->policy->made) {
		const struct charter *charter = &made->charter;
		if ((made_has_footing(next->policy, charter) ||
		     policy_sandbox(next->policy, charter->name)) &&
		    !add(keeper, next, charter, error))
			return error_prefix(error,
			                    "the file clashes with sandbox %s, which `keymoat sandbox rm` "
			                    "would remove",
			                    made->sandbox.name);
	}
	return true;
}

static const char *cause_of_ending(const struct policy *policy, const struct charter *charter)
{
	if (charter_has_expired(charter, clock_wall()))
		return "expired";
	if (made_has_footing(policy, charter))
		return "clash";
	return policy_sandbox(policy, charter->from) ? "parent_removed" : "template_removed";
}

void roster_prune(struct keeper *keeper, const struct policy *next)
{
	const struct list *all = &keeper->snapshot->policy->made;
	size_t count = all->count;
	bool erased = true;
	struct error error;

	for (struct made *made = made_at(all->last), *earlier; made; made = earlier) {
		earlier = made_at(made->link.previous);
		if (!policy_sandbox(next, made->charter.name))
			erased &= end(keeper, made, NULL, cause_of_ending(next, &made->charter), &error);
	}
	if (all->count < count && !(erased && register_sync(keeper->state->path, &error)))
		notice("%s", error.text);
}

static void restore(const struct charter *charter, void *context)
{
	struct keeper *keeper = context;
	struct error error;
	bool expired = charter_has_expired(charter, clock_wall());
	const struct made *made = expired ? NULL : admit(keeper, charter, &error);

	if (made) {
		if (!open_ports(keeper, made, &error))
			notice("sandbox %s: %s", made->sandbox.name, error.text);
		serve(keeper, made);
		return;
	}
	if (!expired)
		notice("sandbox %.*s is removed: %s", SLICE_ARGS(charter->name), error.text);
	record(keeper, "remove", charter, NULL, cause_of_ending(keeper->snapshot->policy, charter));
	if (!register_erase(keeper->state->path, charter, &error))
		notice("%s", error.text);
}

bool roster_open(struct keeper *keeper, struct error *error)
{
	const char *state_path = keeper->state->path;
	SCOPED(memory_release) char *folder = memory_format("%s/" REGISTER_FOLDER, state_path);

	if (!file_make_folders(folder, 0700, error))
		return false;
	SCOPED(fd_close) int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) < 0)
		return errno == EWOULDBLOCK || error_set_errno(error, "cannot lock %s", folder);
	keeper->roster = (struct roster){.keeps = true, .lock = fd_steal(&lock)};
	return register_read(state_path, restore, keeper, error) &&
	       control_publish(&keeper->control, state_path, error);
}

void roster_resign(struct keeper *keeper)
{
	if (keeper->roster.keeps)
		fd_close(&keeper->roster.lock);
	keeper->roster.keeps = false;
}

void roster_close(struct keeper *keeper)
{
	struct term *term;

	roster_resign(keeper);
	TABLE_EACH (term, &keeper->roster.terms)
		term_free(term);
	table_release(&keeper->roster.terms);
}
