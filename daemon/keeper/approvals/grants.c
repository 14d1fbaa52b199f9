#include "daemon/keeper/approvals/grants.h"

#include "base/json/writer.h"
#include "base/os/clock.h"
#include "policy/decide/decide.h"
#include "policy/net/alias.h"

#include <stdio.h>

static struct grants *grants_of(const struct active_grant *active)
{
	return CONTAINER_OF(active->table, struct grants, table);
}

void grant_describe(struct buffer *out, const struct active_grant *active)
{
	jsonw_open(out, NULL, '{');
	active_grant_describe(out, active);
	jsonw_text(out, "sandbox", active->terms.sandbox);
	jsonw_close(out, '}');
}

static void record(const struct active_grant *active, const char *action, const char *user,
                   const char *cause)
{
	SCOPED(buffer_release) struct buffer detail = buffer_growing(CHANNEL_BODY_MAX);

	jsonw_open(&detail, NULL, '{');
	active_grant_describe_bounds(&detail, active);
	if (cause)
		jsonw_text(&detail, "cause", cause);
	jsonw_close(&detail, '}');
	audit_signer_record(grants_of(active)->audit_signer,
	                    grants_of(active)->runtime->snapshot->policy,
	                    (struct admin_action){action, user, active->terms.sandbox,
	                                          slice_of(active->grant.rules->rules->text),
	                                          slice_of(active->terms.id), buffer_slice(&detail)});
}

static struct packet packet_of(const struct active_grant *active, struct buffer *body)
{
	active_grant_encode(body, active);
	return (struct packet){.type = TO_WORKER_GRANT, .body = buffer_slice(body)};
}

void grants_send_all(const struct grants *grants, struct channel *worker)
{
	LIST_EACH (active, struct active_grant, link, &grants->table.all) {
		SCOPED(buffer_release) struct buffer body = buffer_growing(CHANNEL_BODY_MAX);
		struct packet packet = packet_of(active, &body);
		channel_send(worker, &packet);
	}
}

static bool check_room(const struct grants *grants, const struct sandbox *sandbox,
                       struct error *error)
{
	size_t count = 0;

	for (const struct grant *grant = sandbox_grants(sandbox); grant; grant = grant->next)
		count++;
	if (count == GRANTS_FOR_EACH_SANDBOX)
		return error_set(error, "sandbox %s has %d grants already; revoke some", sandbox->name,
		                 GRANTS_FOR_EACH_SANDBOX);
	return grants->table.all.count < GRANTS_MAX ||
	       error_set(error, "there are %d grants already; revoke some", GRANTS_MAX);
}

static bool check_tunnel(const struct sandbox *sandbox, const struct rule *rule,
                         struct error *error)
{
	struct origin origin = {.scheme = rule->scheme, .port = rule->port};

	/* A wildcard is accepted here. Each verdict then skips the hosts whose calls it would hide. */
	if (!scheme_is_tunnel(rule->scheme) || rule->reach != RULE_EXACT ||
	    !host_parse_bare(rule->host, &origin.host))
		return true;

	const struct rule *hidden = policy_hidden_by(sandbox, &origin);
	return !hidden ||
	       error_set(error,
	                 "the tunnel \"%.300s\" would hide calls from the rule \"%.300s\"%s at %s",
	                 rule->text, hidden->text, hidden->use == RULE_SECRET ? " of a secret" : "",
	                 hidden->source);
}

/*
 * Numbers are handed out in a circle, so that the workers stop using a freed one before its reuse.
 */
static uint32_t take_balance(struct grants *grants)
{
	do
		grants->next_balance = (grants->next_balance + 1) % GRANT_BALANCE_SLOTS;
	while (grants->taken[grants->next_balance]);
	grants->taken[grants->next_balance] = true;
	return grants->next_balance;
}

static void on_expired(struct active_grant *active)
{
	grants_end(active, NULL, "time");
}

static struct active_grant *new_checked(const struct grants *grants,
                                        const struct grant_request *wanted, struct error *error)
{
	SCOPED(active_grant_release)
	struct active_grant *active = active_grant_new(wanted->rule, wanted->except, error);

	if (!active || !check_tunnel(wanted->sandbox, active->grant.rules->rules, error) ||
	    !check_room(grants, wanted->sandbox, error))
		return NULL;
	return STEAL(active);
}

bool grants_can_add(const struct grants *grants, const struct grant_request *wanted,
                    struct error *error)
{
	SCOPED(active_grant_release) struct active_grant *active = new_checked(grants, wanted, error);

	return active != NULL;
}

const struct active_grant *grants_add(struct grants *grants, const struct grant_request *wanted,
                                      const char *user, struct error *error)
{
	struct active_grant *active = new_checked(grants, wanted, error);

	if (!active)
		return NULL;

	struct grant_terms *terms = &active->terms;
	short_id_choose(&terms->id, &grants->table.by_id);
	snprintf(terms->sandbox, sizeof terms->sandbox, "%s", wanted->sandbox->name);
	terms->ends = clock_boot() + wanted->duration;
	terms->uses = wanted->uses;
	terms->bytes = wanted->bytes;
	terms->balance = take_balance(grants);
	if (active->grant.alias_name.length)
		terms->alias = alias_for_grant(wanted->sandbox, &active->grant.alias_name);
	grants->table.expire = on_expired;
	grant_table_add(&grants->table, active, grants->slots->budgets);
	atomic_store(&active->balance->uses, wanted->uses);
	atomic_store(&active->balance->bytes, wanted->bytes);
	record(active, "grant", user, NULL);
	return active;
}

void grants_announce(const struct active_grant *active)
{
	SCOPED(buffer_release) struct buffer body = buffer_growing(CHANNEL_BODY_MAX);
	struct packet packet = packet_of(active, &body);

	workers_announce(grants_of(active)->workers, &packet);
}

void grants_end(struct active_grant *active, const char *user, const char *cause)
{
	struct grants *grants = grants_of(active);

	record(active, user ? "revoke" : "expire", user, cause);
	workers_announce(grants->workers, &(struct packet){.type = TO_WORKER_REVOKE,
	                                                   .body = slice_of(active->terms.id)});
	grants->taken[active->terms.balance] = false;
	active_grant_free(active);
}

void grants_forget(struct grants *grants, struct slice sandbox)
{
	for (struct grant *grant; (grant = table_get(&grants->table.by_sandbox, sandbox));)
		grants_end(active_grant_of(grant), NULL, "sandbox_removed");
}

void grants_prune(struct grants *grants)
{
	LIST_EACH (active, struct active_grant, link, &grants->table.all)
		if (!policy_sandbox(grants->runtime->snapshot->policy, slice_of(active->terms.sandbox)))
			grants_end(active, NULL, "sandbox_removed");
}

void grants_check_spent(struct grants *grants, struct slice id)
{
	struct active_grant *active = table_get(&grants->table.by_id, id);

	if (active && active->terms.bytes && atomic_load(&active->balance->bytes) == 0)
		grants_end(active, NULL, "bytes");
}
