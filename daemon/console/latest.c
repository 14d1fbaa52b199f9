#include "daemon/console/latest.h"

#include "base/json/writer.h"
#include "base/memory.h"
#include "daemon/audit/review/rejudge.h"
#include "daemon/audit/review/suggest/doubts.h"
#include "daemon/audit/show/view.h"
#include "policy/inspect/providers.h"

#include <stdlib.h>

/* docs/reference/console.md states these, and page/calls.js keeps as many. */
enum {
	GROUP_CALLS_MAX = 2000,
	GROUP_BYTES_MAX = 2 * 1024 * 1024,
};

struct kept_call {
	struct link in_all, in_group;
	uint64_t number;
	size_t length;
	char json[];
};

/*
 * Adds the rule that would allow just this call, or the reason why `audit suggest` would give none.
 */
static void add_suggestion(struct buffer *out, const struct policy *catalogue,
                           const struct audit_entry *call)
{
	SCOPED(buffer_release) struct buffer rule = buffer_growing(GROUP_BYTES_MAX);
	struct target target;

	if (!doubts_is_wanted(call) || !rejudge_target(call, &target))
		return;

	const struct doubt *doubt = doubts_about(NULL, call, &target);
	if (!doubt && providers_skipped_by_rule(catalogue, NULL, &target))
		doubt = &doubt_skips_check;
	if (doubt) {
		jsonw_text(out, "doubt", doubt->explanation);
		return;
	}
	target_format_rule(&rule, &target);
	jsonw_string(out, "rule", buffer_slice(&rule));
}

static void describe(struct buffer *out, const struct latest *latest,
                     const struct audit_entry *call)
{
	SCOPED(buffer_release) struct buffer record = buffer_growing(SIZE_MAX / 2);

	audit_view_json(&record, call);
	jsonw_open(out, NULL, '{');
	jsonw_number(out, "number", latest->count);
	add_suggestion(out, latest->catalogue, call);
	jsonw_raw(out, "call", buffer_slice(&record));
	jsonw_close(out, '}');
}

static void make_room(struct call_group *group, size_t bytes)
{
	LIST_EACH (kept, struct kept_call, in_group, &group->calls) {
		if (group->calls.count < GROUP_CALLS_MAX && group->bytes + bytes <= GROUP_BYTES_MAX)
			return;
		group->bytes -= kept->length;
		list_remove(&kept->in_group);
		list_remove(&kept->in_all);
		free(kept);
	}
}

void latest_add(struct latest *latest, const struct audit_entry *call)
{
	SCOPED(buffer_release) struct buffer json = buffer_growing(GROUP_BYTES_MAX);
	bool is_notable = audit_entry_is_denied(call) || call->flags.count;
	struct call_group *group = is_notable ? &latest->notable : &latest->ordinary;

	latest->count++;
	describe(&json, latest, call);
	if (json.overflowed)
		return;

	struct slice text = buffer_slice(&json);
	make_room(group, text.length);

	struct kept_call *kept = memory_new(1, sizeof *kept + text.length);
	kept->number = latest->count;
	kept->length = text.length;
	slice_copy(kept->json, text);
	group->bytes += text.length;
	list_append(&group->calls, &kept->in_group);
	list_append(&latest->calls, &kept->in_all);
}

void latest_write(struct buffer *out, const struct latest *latest, uint64_t after)
{
	LIST_EACH (kept, struct kept_call, in_all, &latest->calls)
		if (kept->number > after)
			jsonw_raw(out, NULL, slice_make(kept->json, kept->length));
}

void latest_release(struct latest *latest)
{
	LIST_EACH (kept, struct kept_call, in_all, &latest->calls)
		free(kept);
	*latest = (struct latest){0};
}
