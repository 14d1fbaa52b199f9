#include "daemon/audit/review/suggest/wants.h"

#include "daemon/audit/review/facts.h"
#include "daemon/audit/review/rejudge.h"
#include "daemon/audit/review/suggest/ids.h"
#include "policy/inspect/providers.h"

#include <libpsl.h>

/* docs/reference/reports.md states these. */
enum {
	WANTS_PER_SANDBOX = 10000,
	WANTS_MAX = 50000,
	KEY_BYTES_MAX = 16 << 20,
	SANDBOXES_MAX = 10000,
	SIBLING_HOSTS_MAX = 20,
	PATH_SHOWN = 120, /* of a path that no rule can name */
	METHOD_SHOWN = 32,
	TEXT_MAX = 3 * DOUBTS_PATH_MAX + 512,
};

/* A call in the syntax of a rule. Each slice is part of `key`, which identifies the want. */
struct spelled {
	struct slice key, site_key;
	struct slice origin, method, path;
};

static struct sandbox_wants *find_sandbox(struct wants *wants, struct slice name)
{
	struct sandbox_wants *sandbox = table_get(&wants->sandbox_names, name);

	if (sandbox || wants->sandbox_names.count == SANDBOXES_MAX)
		return sandbox;
	sandbox = ARENA_NEW(&wants->arena, struct sandbox_wants, 1);
	sandbox->name = arena_copy(&wants->arena, name);
	sandbox->sandbox = wants->policy ? policy_sandbox(wants->policy, name) : NULL;
	sandbox->next = wants->sandboxes;
	wants->sandboxes = sandbox;
	table_put(&wants->sandbox_names, sandbox->name, sandbox);
	return sandbox;
}

/* A path that no rule can name is kept as it was sent, to be shown. */
static void add_path(struct buffer *out, const struct target *target)
{
	char storage[TEXT_MAX];
	struct buffer rule = buffer_fixed(storage, sizeof storage);

	if (target->path.length <= DOUBTS_PATH_MAX)
		target_format_rule(&rule, target);

	struct slice text = buffer_slice(&rule), scheme = SLICE("://");
	size_t slash = slice_find(text, SLICE("/"));
	if (text.length && slice_find(text, scheme) < slash)
		text = slice_skip(text, slash + strlen("//"));
	if (text.length == 0) {
		buffer_add(out, slice_head(target->path, PATH_SHOWN));
		return;
	}

	struct slice path = slice_skip(text, slice_find(text, SLICE("/")));
	size_t start = buffer_length(out);
	ids_fold(out, path);
	/* Otherwise one POST to /1/2/3 would give a sandbox every route of that depth. */
	if (!facts_only_reads(target->method) &&
	    !ids_follow_names(slice_skip(buffer_slice(out), start))) {
		buffer_truncate(out, start);
		buffer_add(out, path);
	}
}

static struct spelled spell(struct buffer *key, const struct sandbox_wants *sandbox,
                            const struct target *target, bool is_lookup, const char *act)
{
	struct spelled spelled;

	buffer_add_counted(key, sandbox->name, 1);
	buffer_add_byte(key, is_lookup ? '?' : ' ');

	size_t start = buffer_length(key);
	target_format_rule(key, &(struct target){.origin = target->origin});
	spelled.site_key = buffer_slice(key);
	spelled.origin = slice_skip(buffer_slice(key), start);
	buffer_add_counted(key, slice_head(target->method, METHOD_SHOWN), 1);
	spelled.method = slice_skip(buffer_slice(key), spelled.site_key.length + 1);
	start = buffer_length(key);
	if (target->method.length)
		add_path(key, target);
	if (act[0])
		buffer_format(key, " [%s]", act);
	spelled.key = buffer_slice(key);
	spelled.path = slice_skip(spelled.key, start);
	return spelled;
}

static struct site_wants *find_site(struct wants *wants, struct sandbox_wants *sandbox,
                                    const struct spelled *spelled, const struct target *target)
{
	struct site_wants *site = table_get(&wants->site_names, spelled->site_key);

	if (site)
		return site;

	struct slice key = arena_copy(&wants->arena, spelled->site_key);
	site = ARENA_NEW(&wants->arena, struct site_wants, 1);
	*site = (struct site_wants){
		.origin = slice_skip(key, key.length - spelled->origin.length),
		.host = arena_copy(&wants->arena, host_slice(&target->origin.host)),
		.is_tunnel = scheme_is_tunnel(target->origin.scheme),
		.next = sandbox->sites,
	};
	wants->bytes += key.length + site->host.length;
	table_put(&wants->site_names, key, site);
	return sandbox->sites = site;
}

static struct want *add_want(struct wants *wants, struct site_wants *site,
                             const struct spelled *spelled, const struct target *target)
{
	struct want *want = ARENA_NEW(&wants->arena, struct want, 1);
	struct slice key = arena_copy(&wants->arena, spelled->key);

	*want = (struct want){
		.method = slice_head(slice_skip(key, spelled->site_key.length + 1), spelled->method.length),
		.path = slice_skip(key, key.length - spelled->path.length),
		.is_covered = {true, true},
		.next = site->wants,
	};
	for (size_t i = 0; target->method.length && !want->service && i < wants->offers->count; i++)
		if (offer_covers(&wants->offers->items[i].forms[1], target))
			want->service = &wants->offers->items[i];
	want->is_bound = want->service && offer_binds(&want->service->forms[1], target);
	wants->bytes += key.length;
	table_put(&wants->want_names, key, want);
	return site->wants = want;
}

static bool has_room(const struct wants *wants, const struct sandbox_wants *sandbox)
{
	return sandbox->count < WANTS_PER_SANDBOX && wants->want_names.count < WANTS_MAX &&
	       wants->bytes < KEY_BYTES_MAX;
}

/* Every policy knows all providers in the catalogue, so with no configuration, use an offer's. */
static bool needs_service(const struct wants *wants, const struct sandbox_wants *sandbox,
                          const struct target *target)
{
	const struct policy *policy = wants->policy;

	if (!policy && wants->offers->count)
		policy = wants->offers->items[0].forms[0].policy;
	return policy && providers_skipped_by_rule(policy, sandbox->sandbox, target);
}

static bool add_call(struct wants *wants, struct sandbox_wants *sandbox,
                     const struct audit_entry *call, const struct target *target, const char *act)
{
	char storage[TEXT_MAX];
	struct buffer key = buffer_fixed(storage, sizeof storage);
	struct spelled spelled = spell(&key, sandbox, target, facts_is_lookup(call), act);
	struct want *want = table_get(&wants->want_names, spelled.key);

	if (key.overflowed || (!want && !has_room(wants, sandbox)))
		return false;

	struct site_wants *site = find_site(wants, sandbox, &spelled, target);
	const struct doubt *doubt = doubts_about(sandbox->sandbox, call, target);
	if (!want) {
		want = add_want(wants, site, &spelled, target);
		sandbox->count++;
	}
	sum_add(&want->count, facts_count(call));
	if (doubt && (!want->doubt || !want->doubt->is_suspicious))
		want->doubt = doubt;
	want->needs_service |= needs_service(wants, sandbox, target);
	site->is_lookup = facts_is_lookup(call);
	site->has_suspect |= doubt && target->method.length;
	for (size_t i = 0; i < COUNT_OF(want->is_covered); i++)
		want->is_covered[i] &= want->service && offer_covers(&want->service->forms[i], target);
	return true;
}

static bool read_target(const struct audit_entry *call, struct target *target)
{
	if (!facts_is_lookup(call))
		return rejudge_target(call, target);
	*target = (struct target){.origin.port = scheme_default_port(SCHEME_HTTPS)};
	return host_parse_bare(call->host, &target->origin.host);
}

/* Whether no rule matches, so that the sandbox's mode or the default would decide. */
static bool lacks_rule(const struct judgement *judgement)
{
	return !judgement->rule && (judgement->kind != JUDGED_ALLOW || judgement->learned);
}

/* A sandbox and its parent are often made from one template. */
static bool is_repeated(const struct sandbox_names *sandboxes, size_t level)
{
	for (size_t i = 0; i < level; i++)
		if (slice_equal(sandboxes->names[i], sandboxes->names[level]))
			return true;
	return false;
}

/* `level` is 0 for the call's own sandbox, and counts up through its ancestors. */
static bool falls_short(const struct audit_entry *call, const struct judgement *judgement,
                        size_t level)
{
	if (doubts_guard_refused(call))
		return level == 0;
	if (rejudge_was_bound(call))
		return judgement->kind == JUDGED_DENY || judgement->kind == JUDGED_UNKNOWN;
	return lacks_rule(judgement);
}

void wants_add(struct wants *wants, const struct audit_entry *call)
{
	struct judgement judgements[1 + POLICY_ANCESTORS_MAX];
	struct target target;

	if (!doubts_is_wanted(call) || !read_target(call, &target))
		return;

	struct sandbox_names sandboxes = rejudge_sandboxes(call);
	for (size_t i = 0; i < sandboxes.count; i++) {
		const struct sandbox *sandbox =
			wants->policy ? policy_sandbox(wants->policy, sandboxes.names[i]) : NULL;
		judgements[i] = sandbox ? rejudge(sandbox, call) : (struct judgement){.kind = JUDGED_DENY};
		if (judgements[i].rule && judgements[i].reason == REASON_DENIED)
			return;
	}
	for (size_t i = 0; i < sandboxes.count; i++) {
		struct slice name = slice_head(sandboxes.names[i], POLICY_SANDBOX_NAME_MAX);
		if (!falls_short(call, &judgements[i], i) || name.length == 0 || is_repeated(&sandboxes, i))
			continue;

		struct sandbox_wants *sandbox = find_sandbox(wants, name);
		if (!sandbox || !add_call(wants, sandbox, call, &target, judgements[i].act))
			sum_add(&wants->left_out, facts_count(call));
	}
}

/* The sites below one registered domain, or on one host. */
struct group {
	size_t hosts;
	bool has_request;
};

static struct group *group_of(struct arena *arena, struct table *groups, struct slice name)
{
	struct group *group = table_get(groups, name);

	if (!group) {
		group = ARENA_NEW(arena, struct group, 1);
		table_put(groups, name, group);
	}
	return group;
}

static struct slice domain_of(const psl_ctx_t *suffixes, const struct site_wants *site)
{
	const char *domain = psl_registrable_domain(suffixes, site->host.data);

	return domain ? slice_of(domain) : site->host;
}

static void doubt_site(struct site_wants *site, const struct doubt *doubt)
{
	for (struct want *want = site->wants; want; want = want->next)
		if (!want->doubt || !want->doubt->is_suspicious)
			want->doubt = doubt;
	site->has_suspect = true;
}

static void compare_sites(struct sandbox_wants *sandbox)
{
	SCOPED(arena_release) struct arena arena = {0};
	SCOPED(table_release) struct table hosts = {0};
	SCOPED(table_release) struct table domains = {0};
	const psl_ctx_t *suffixes = psl_builtin();

	for (const struct site_wants *site = sandbox->sites; site; site = site->next) {
		struct group *host = group_of(&arena, &hosts, site->host);
		if (host->hosts++ == 0)
			group_of(&arena, &domains, domain_of(suffixes, site))->hosts++;
		host->has_request |= !site->is_tunnel && !site->is_lookup;
	}
	for (struct site_wants *site = sandbox->sites; site; site = site->next) {
		const struct group *host = group_of(&arena, &hosts, site->host);
		/* Drop a lookup if its host also has calls, which say more. */
		if (site->is_lookup && host->hosts > 1)
			site->wants = NULL;
		if (group_of(&arena, &domains, domain_of(suffixes, site))->hosts > SIBLING_HOSTS_MAX)
			doubt_site(site, &doubt_many_names);
		else if (site->is_tunnel && host->has_request)
			doubt_site(site, &doubt_hides);
	}
}

void wants_finish(struct wants *wants)
{
	for (struct sandbox_wants *sandbox = wants->sandboxes; sandbox; sandbox = sandbox->next)
		compare_sites(sandbox);
}

void wants_release(struct wants *wants)
{
	table_release(&wants->sandbox_names);
	table_release(&wants->site_names);
	table_release(&wants->want_names);
	arena_release(&wants->arena);
}
