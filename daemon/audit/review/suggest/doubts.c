#include "daemon/audit/review/suggest/doubts.h"

#include "daemon/audit/review/facts.h"
#include "daemon/audit/review/rejudge.h"
#include "daemon/audit/review/suggest/ids.h"
#include "policy/net/method.h"
#include "policy/net/path.h"

enum {
	SEGMENT_MAX = 200
};

/* Each of these is named after the flag that raises it. */
static const struct doubt flags[] = {
	{"placeholder_misdirected", "it carried a placeholder that is not for this place", true},
	{"secret_scrubbed", "its answer showed a secret", true},
	{"secret_in_request", "it carried a secret", true},
	{"path_truncated", "its path was too long to record", true},
};

static const struct doubt address = {"address", "it names an address or this machine", true};
static const struct doubt data_in_name = {"data_in_name", "its host looks like data", true};
static const struct doubt data_in_path = {"data_in_path", "its path looks like data", true};
static const struct doubt odd_method = {"odd_method", "its method is not a usual one", true};
static const struct doubt odd_path = {"ambiguous_path", "no narrow rule can name its path", true};
static const struct doubt bound = {"bound", "an entry or a service refuses what it does", false};
static const struct doubt no_request = {
	"no_request", "no request was seen, so no method is known; `mode: learn` shows them", false};

const struct doubt doubt_many_names = {"many_names", "its domain has over 20 such names", true};
const struct doubt doubt_hides = {"hides_requests", "a tunnel there would hide requests", true};
const struct doubt doubt_skips_check = {
	"skips_check", "a rule would skip a model service's check for provider fetches", false};

static const struct doubt *find_reason(const struct audit_entry *call)
{
	/* Callers compare doubts by address, so each reason needs one that stays in place. */
	static struct doubt doubts[REASON_NONE];
	enum reason reason = facts_reason(call);
	const struct reason_info *info = reason_info(reason);

	if (!info->doubt)
		return NULL;
	doubts[reason] = (struct doubt){info->name, info->doubt, info->is_suspicious};
	return &doubts[reason];
}

bool doubts_guard_refused(const struct audit_entry *call)
{
	return find_reason(call) != NULL;
}

bool doubts_is_wanted(const struct audit_entry *call)
{
	return doubts_guard_refused(call) || facts_has_flag(call, "learned") ||
	       facts_has_reason(call, REASON_NOT_ALLOWED) || rejudge_was_bound(call);
}

static bool is_local(const struct host *host)
{
	struct slice name = host_slice(host);

	return host_is_address(host) || slice_ends_with(name, SLICE(".localhost")) ||
	       slice_is_listed(name, "localhost metadata metadata.google.internal instance-data");
}

static bool holds_data(struct slice path)
{
	bool is_long = path.length > DOUBTS_PATH_MAX;

	for (struct slice segment; !is_long && path.length; is_long = segment.length > SEGMENT_MAX)
		slice_cut(&path, '/', &segment);
	return is_long;
}

static bool is_usual(struct slice method)
{
	for (size_t i = 0; i < method.length; i++)
		if (method.data[i] != ascii_upper(method.data[i]))
			return false;
	return method_is_known(method) && method_fits_rule(method) && !method_echoes(method);
}

static const struct doubt *doubt_target(const struct sandbox *sandbox, const struct target *target)
{
	const struct origin *origin = &target->origin;

	if (origin->scheme == SCHEME_TCP && (origin->port == scheme_default_port(SCHEME_HTTP) ||
	                                     origin->port == scheme_default_port(SCHEME_HTTPS)))
		return &doubt_hides;
	if (scheme_is_tunnel(origin->scheme))
		return sandbox && policy_hidden_by(sandbox, origin) ? &doubt_hides : NULL;
	if (target->method.length == 0)
		return &no_request;
	if (!is_usual(target->method))
		return &odd_method;
	if (path_is_ambiguous(target->path))
		return &odd_path;
	return holds_data(target->path) ? &data_in_path : NULL;
}

const struct doubt *doubts_about(const struct sandbox *sandbox, const struct audit_entry *call,
                                 const struct target *target)
{
	const struct doubt *doubt = find_reason(call);

	for (size_t i = 0; !doubt && i < COUNT_OF(flags); i++)
		if (facts_has_flag(call, flags[i].name))
			doubt = &flags[i];
	if (doubt)
		return doubt;
	if (rejudge_was_bound(call))
		return &bound;
	if (is_local(&target->origin.host))
		return &address;
	return ids_host_holds_data(call->host) ? &data_in_name : doubt_target(sandbox, target);
}
