#include "daemon/audit/review/report/findings.h"

#include "base/hash.h"
#include "base/os/clock.h"
#include "daemon/audit/review/facts.h"
#include "policy/policy.h"

#include <stdlib.h>

/* docs/reference/reports.md states these. */
enum {
	NAMED_PER_SANDBOX = 100, /* findings of one kind that name a host; the rest are merged */
	NAMED_MAX = 500,
	KNOWN_HOSTS_MAX = 16384,
	PATH_SHOWN = 200,
	METHOD_SHOWN = 16,

	BURST_REFUSED_NAMES = 20,
	BURST_NAMES = 100,
	BURST_SPAN = MINUTE,

	UPLOAD_LARGE = 1 << 20,
	UPLOAD_TIMES_USUAL = 10,
	UPLOAD_HUGE = 100 << 20,
};

/* The distinct names that a sandbox has looked up since `start`. */
struct burst {
	int64_t start;
	uint64_t unreported; /* lookups */
	unsigned count, refused_count;
	struct report_finding *finding; /* set once there are too many names */
	uint32_t hashes[BURST_NAMES];
};

struct known_host {
	bool is_old; /* it was reached before `new_since` */
};

/* A finding with storage for its example call, which a larger upload can replace. */
struct noted {
	struct report_finding finding;
	uint64_t largest;
	char id[AUDIT_ID_MAX], method[METHOD_SHOWN], path[PATH_SHOWN];
};

static struct slice keep_start(char *room, size_t size, struct slice text)
{
	struct buffer kept = buffer_fixed(room, size);

	buffer_add(&kept, slice_head(text, size));
	return buffer_slice(&kept);
}

static void set_example(struct noted *noted, const struct observed_call *observed)
{
	const struct audit_entry *call = observed->call;

	noted->largest = call->sent;
	noted->finding.id = keep_start(noted->id, sizeof noted->id, call->id);
	noted->finding.method = keep_start(noted->method, sizeof noted->method, call->method);
	noted->finding.path = keep_start(noted->path, sizeof noted->path, call->path);
}

static struct report_finding *add_finding(struct findings *findings,
                                          const struct observed_call *observed, struct slice key,
                                          size_t host_length)
{
	struct noted *noted = ARENA_NEW(&findings->arena, struct noted, 1);

	key = arena_copy(&findings->arena, key);
	noted->finding = (struct report_finding){
		.kind = (enum report_finding_kind)key.data[0],
		.sandbox = observed->sandbox_name,
		.host = slice_skip(key, key.length - host_length),
		.first = observed->call->wall,
	};
	set_example(noted, observed);
	table_put(&findings->noted, key, &noted->finding);
	return &noted->finding;
}

static struct report_finding *find(struct findings *findings, const struct observed_call *observed,
                                   enum report_finding_kind kind, struct slice host)
{
	char storage[2 + POLICY_SANDBOX_NAME_MAX + HOST_LENGTH_MAX];
	struct buffer key = buffer_fixed(storage, sizeof storage);
	struct sandbox_watch *watch = observed->sandbox;

	host = slice_head(host, HOST_LENGTH_MAX);
	buffer_add_byte(&key, (char)kind);
	buffer_add_counted(&key, observed->sandbox_name, 1);

	struct slice nameless = buffer_slice(&key);
	buffer_add(&key, host);

	struct report_finding *finding = table_get(&findings->noted, buffer_slice(&key));
	if (finding)
		return finding;
	if (host.length && watch->named[kind] < NAMED_PER_SANDBOX &&
	    findings->named[kind] < NAMED_MAX) {
		watch->named[kind]++;
		findings->named[kind]++;
		return add_finding(findings, observed, buffer_slice(&key), host.length);
	}
	if (!watch->rest[kind])
		watch->rest[kind] = add_finding(findings, observed, nameless, 0);
	return watch->rest[kind];
}

static void count_in(struct report_finding *finding, const struct observed_call *observed,
                     uint64_t count)
{
	struct noted *noted = CONTAINER_OF(finding, struct noted, finding);

	sum_add(&finding->count, count);
	sum_add(&finding->sent, observed->call->sent);
	if (observed->call->wall < finding->first)
		finding->first = observed->call->wall;
	if (observed->call->wall > finding->last)
		finding->last = observed->call->wall;
	if (finding->kind == FOUND_LARGE_UPLOAD && observed->call->sent > noted->largest)
		set_example(noted, observed);
}

static void note(struct findings *findings, const struct observed_call *observed,
                 enum report_finding_kind kind)
{
	struct slice host = kind == FOUND_LEARNED ? SLICE("") : observed->call->host;

	count_in(find(findings, observed, kind, host), observed, facts_count(observed->call));
}

/* Each of these kinds of finding has the name of the flag or reason that raises it. */
static void watch_marks(struct findings *findings, const struct observed_call *observed)
{
	static const enum report_finding_kind flags[] = {FOUND_PLACEHOLDER_MISDIRECTED,
	                                                 FOUND_SECRET_SCRUBBED, FOUND_SECRET_IN_REQUEST,
	                                                 FOUND_LEARNED};
	static const enum report_finding_kind reasons[] = {
		FOUND_FOREIGN_CREDENTIAL, FOUND_SECRET_OUT_OF_SCOPE, FOUND_PRIVATE_ADDRESS};
	const struct audit_entry *call = observed->call;

	for (size_t i = 0; call->flags.count && i < COUNT_OF(flags); i++)
		if (facts_has_flag(call, report_finding_info(flags[i])->name))
			note(findings, observed, flags[i]);
	for (size_t i = 0; call->reason.length && i < COUNT_OF(reasons); i++)
		if (slice_equal(call->reason, slice_of(report_finding_info(reasons[i])->name)))
			note(findings, observed, reasons[i]);
}

static bool completes_burst(struct burst *burst, const struct observed_call *observed)
{
	uint32_t hash = (uint32_t)hash_bytes(observed->call->host);

	/* A folded record hides its other names, but exists only above 100 lookups in a second. */
	if (observed->call->count)
		return true;
	for (unsigned i = 0; i < burst->count; i++)
		if (burst->hashes[i] == hash)
			return false;
	burst->hashes[burst->count++] = hash;
	burst->refused_count += observed->is_refused;
	return burst->count == BURST_NAMES || burst->refused_count == BURST_REFUSED_NAMES;
}

/* Returns the last two labels, which all names in a DNS tunnel share. */
static struct slice domain_of(struct slice name)
{
	size_t start = name.length;

	for (unsigned dots = 0; start && (dots += name.data[start - 1] == '.') < 2;)
		start--;
	return slice_skip(name, start);
}

static void watch_lookups(struct findings *findings, const struct observed_call *observed)
{
	struct sandbox_watch *watch = observed->sandbox;

	if (!watch->burst)
		watch->burst = ARENA_NEW(&findings->arena, struct burst, 1);

	struct burst *burst = watch->burst;
	if (observed->call->wall - burst->start >= BURST_SPAN)
		*burst = (struct burst){.start = observed->call->wall};
	sum_add(&burst->unreported, facts_count(observed->call));
	if (!burst->finding && completes_burst(burst, observed)) {
		burst->finding = find(findings, observed, FOUND_DNS_BURST, domain_of(observed->call->host));
		if (burst->start < burst->finding->first)
			burst->finding->first = burst->start;
	}
	if (burst->finding) {
		count_in(burst->finding, observed, burst->unreported);
		burst->unreported = 0;
	}
}

static void watch_upload(struct findings *findings, const struct observed_call *observed)
{
	struct route_watch *route = observed->route;
	uint64_t sent = observed->call->sent;

	if (sent >= UPLOAD_LARGE) {
		uint64_t usual = route && route->uploads ? route->uploaded / route->uploads : 0;
		if (sent >= UPLOAD_HUGE || sent / UPLOAD_TIMES_USUAL >= usual)
			note(findings, observed, FOUND_LARGE_UPLOAD);
	}
	if (route) {
		route->uploads++;
		sum_add(&route->uploaded, sent);
	}
}

/*
 * Returns whether the host was unknown until now. A long call is read late, so it can reveal that a
 * host which seemed new is old.
 */
static bool learn_host(struct findings *findings, struct slice host, bool is_old)
{
	host = slice_head(host, HOST_LENGTH_MAX);

	struct known_host *known = table_get(&findings->known_hosts, host);
	if (known)
		known->is_old |= is_old;
	if (known || host.length == 0)
		return false;
	if (findings->known_hosts.count == KNOWN_HOSTS_MAX) {
		findings->forgot_hosts = true;
		return true;
	}
	known = ARENA_NEW(&findings->arena, struct known_host, 1);
	known->is_old = is_old;
	table_put(&findings->known_hosts, arena_copy(&findings->arena, host), known);
	return true;
}

void findings_remember(struct findings *findings, struct slice host)
{
	learn_host(findings, host, true);
}

static void watch_host(struct findings *findings, const struct observed_call *observed)
{
	struct route_watch *route = observed->route;
	bool is_old = observed->call->wall < findings->new_since;

	if (route && route->was_reached[is_old])
		return;
	if (route)
		route->was_reached[is_old] = true;
	if (learn_host(findings, observed->call->host, is_old) && !is_old)
		note(findings, observed, FOUND_NEW_HOST);
}

static bool is_withdrawn(const struct findings *findings, const struct report_finding *finding)
{
	const struct known_host *known = table_get(&findings->known_hosts, finding->host);

	return finding->kind == FOUND_NEW_HOST && known && known->is_old;
}

void findings_watch(struct findings *findings, const struct observed_call *observed)
{
	if (observed->is_lookup) {
		watch_lookups(findings, observed);
		return;
	}
	watch_marks(findings, observed);
	if (observed->call->sent)
		watch_upload(findings, observed);
	if (!observed->is_refused) {
		watch_host(findings, observed);
		breadth_watch(findings, observed);
	}
}

static int compare_findings(const void *left, const void *right)
{
	const struct report_finding *a = *(const struct report_finding *const *)left;
	const struct report_finding *b = *(const struct report_finding *const *)right;
	uint64_t of_a = a->kind == FOUND_LARGE_UPLOAD ? a->sent : a->count;
	uint64_t of_b = b->kind == FOUND_LARGE_UPLOAD ? b->sent : b->count;

	if (a->kind != b->kind)
		return a->kind < b->kind ? -1 : 1;
	if (of_a != of_b)
		return of_a > of_b ? -1 : 1;

	int order = facts_compare(a->sandbox, b->sandbox);
	order = order ? order : facts_compare(a->host, b->host);
	return order ? order : facts_compare(a->rule, b->rule);
}

void findings_report(const struct findings *findings, struct report *report)
{
	const struct report_finding *finding;

	report->forgot_hosts = findings->forgot_hosts;
	report->findings = ARENA_NEW(&report->arena, const struct report_finding *,
	                             findings->noted.count + findings->rules.count);
	TABLE_EACH (finding, &findings->noted)
		if (!is_withdrawn(findings, finding))
			report->findings[report->finding_count++] = finding;
	breadth_report(findings, report);
	qsort(report->findings, report->finding_count, sizeof(void *), compare_findings);
}

void findings_release(struct findings *findings)
{
	table_release(&findings->noted);
	table_release(&findings->rules);
	table_release(&findings->known_hosts);
	arena_release(&findings->arena);
}
