#include "daemon/keeper/approvals/grants.h"

#include "base/json/writer.h"
#include "daemon/keeper/audit/acts.h"
#include "daemon/keeper/keeper.h"
#include "policy/decide/decide.h"
#include "policy/net/alias.h"

#include <stdio.h>

static struct keeper *keeper_of(const struct booked *booked)
{
	return CONTAINER_OF(booked->book, struct keeper, grants.book);
}

void grant_describe(struct buffer *out, const struct booked *booked)
{
	jsonw_open(out, NULL, '{');
	booked_describe(out, booked);
	jsonw_text(out, "sandbox", booked->terms.sandbox);
	jsonw_close(out, '}');
}

static void record(const struct booked *booked, const char *action, const char *user,
                   const char *cause)
{
	SCOPED(buffer_release) struct buffer detail = buffer_growing(CHANNEL_BODY_MAX);

	jsonw_open(&detail, NULL, '{');
	booked_describe_bounds(&detail, booked);
	if (cause)
		jsonw_text(&detail, "cause", cause);
	jsonw_close(&detail, '}');
	act_record(keeper_of(booked), (struct act){action, user, booked->terms.sandbox,
	                                           slice_of(booked->grant.rules->rules->text),
	                                           slice_of(booked->terms.id), buffer_slice(&detail)});
}

static struct packet packet_of(const struct booked *booked, struct buffer *body)
{
	booked_encode(body, booked);
	return (struct packet){.type = TO_WORKER_GRANT, .body = buffer_slice(body)};
}

void grants_send_all(const struct grants *grants, struct channel *worker)
{
	LIST_EACH (booked, struct booked, link, &grants->book.all) {
		SCOPED(buffer_release) struct buffer body = buffer_growing(CHANNEL_BODY_MAX);
		struct packet packet = packet_of(booked, &body);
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
	return grants->book.all.count < GRANTS_MAX ||
	       error_set(error, "there are %d grants already; revoke some", GRANTS_MAX);
}

static bool check_tunnel(const struct sandbox *sandbox, const struct rule *rule,
                         struct error *error)
{
	struct origin origin = {.scheme = rule->scheme, .port = rule->port};

	/* A wildcard is taken, and each verdict then leaves out the hosts that it would hide. */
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

/* Numbers go round, so that a freed one rests while the workers let go of it. */
static uint32_t take_tally(struct grants *grants)
{
	do
		grants->next_tally = (grants->next_tally + 1) % TALLY_SLOTS;
	while (grants->taken[grants->next_tally]);
	grants->taken[grants->next_tally] = true;
	return grants->next_tally;
}

static void on_expired(struct booked *booked)
{
	grants_end(booked, NULL, "time");
}

const struct booked *grants_add(struct keeper *keeper, const struct grant_order *order,
                                const char *user, struct error *error)
{
	SCOPED(booked_release) struct booked *booked = booked_new(order->rule, error);
	struct grants *grants = &keeper->grants;

	if (!booked || !check_tunnel(order->sandbox, booked->grant.rules->rules, error) ||
	    !check_room(grants, order->sandbox, error))
		return NULL;

	struct grant_terms *terms = &booked->terms;
	short_id_choose(&terms->id, &grants->book.by_id);
	snprintf(terms->sandbox, sizeof terms->sandbox, "%s", order->sandbox->name);
	terms->ends = clock_boot() + order->duration;
	terms->uses = order->uses;
	terms->bytes = order->bytes;
	terms->tally = take_tally(grants);
	if (booked->grant.alias_name.length)
		terms->alias = alias_for_grant(order->sandbox, &booked->grant.alias_name);
	grants->book.expire = on_expired;
	grant_book_add(&grants->book, booked, keeper->slots.budgets);
	atomic_store(&booked->tally->uses, order->uses);
	atomic_store(&booked->tally->bytes, order->bytes);
	record(booked, "grant", user, NULL);
	return STEAL(booked);
}

void grants_announce(const struct booked *booked)
{
	SCOPED(buffer_release) struct buffer body = buffer_growing(CHANNEL_BODY_MAX);
	struct packet packet = packet_of(booked, &body);

	crew_announce(&keeper_of(booked)->crew, &packet);
}

void grants_end(struct booked *booked, const char *user, const char *cause)
{
	struct keeper *keeper = keeper_of(booked);

	record(booked, user ? "revoke" : "expire", user, cause);
	crew_announce(&keeper->crew,
	              &(struct packet){.type = TO_WORKER_REVOKE, .body = slice_of(booked->terms.id)});
	keeper->grants.taken[booked->terms.tally] = false;
	booked_free(booked);
}

void grants_forget(struct keeper *keeper, struct slice sandbox)
{
	for (struct grant *grant; (grant = table_get(&keeper->grants.book.by_sandbox, sandbox));)
		grants_end(booked_of(grant), NULL, "sandbox_removed");
}

void grants_prune(struct keeper *keeper)
{
	LIST_EACH (booked, struct booked, link, &keeper->grants.book.all)
		if (!policy_sandbox(keeper->snapshot->policy, slice_of(booked->terms.sandbox)))
			grants_end(booked, NULL, "sandbox_removed");
}

void grants_check_spent(struct keeper *keeper, struct slice id)
{
	struct booked *booked = table_get(&keeper->grants.book.by_id, id);

	if (booked && booked->terms.bytes && atomic_load(&booked->tally->bytes) == 0)
		grants_end(booked, NULL, "bytes");
}
