#include "daemon/cli/commands/run/probe_limits.h"

#include "base/memory.h"
#include "daemon/audit/review/wording.h"
#include "daemon/sandbox/mounts/view.h"
#include "daemon/sandbox/probe/bounds.h"
#include "daemon/sandbox/probe/writable.h"

#include <stdio.h>
#include <stdlib.h>

bool probe_limits_read(struct slice value, uint64_t *most, struct error *error)
{
	do {
		struct slice amount, name;
		char label[32];

		slice_cut(&value, ',', &amount);
		bool has_amount = slice_cut(&amount, '=', &name) && !slice_equal(amount, SLICE("none"));
		enum resource resource = resource_find(name);
		if (!has_amount || resource == RESOURCE_COUNT)
			return error_set(error, "--limit takes NAME=AMOUNT, such as memory=4GiB; the names "
			                        "are memory, processes, cpus, time and tmp");
		snprintf(label, sizeof label, "--limit %s", resource_name(resource));
		if (most[resource])
			return error_set(error, "%s is given twice", label);
		if (!resource_parse(resource, label, amount, &most[resource], error))
			return false;
	} while (value.length);
	return true;
}

static void add_amount(struct buffer *out, enum resource resource, uint64_t amount)
{
	if (resource == RESOURCE_PROCESSES)
		wording_add_count(out, amount);
	else if (resource == RESOURCE_CPUS)
		buffer_format(out, "%g", (double)amount / RESOURCE_ONE_CPU);
	else if (resource == RESOURCE_TIME)
		wording_add_duration(out, (int64_t)amount);
	else
		wording_add_size(out, amount);
}

void probe_limits_check(struct probe_report *report, const uint64_t *most)
{
	for (enum resource each = 0; each < RESOURCE_COUNT; each++) {
		SCOPED(buffer_release) struct buffer detail = buffer_growing(SIZE_MAX);

		if (!most[each])
			continue;

		uint64_t found = bounds_find(each);
		if (found)
			add_amount(&detail, each, found);
		else
			buffer_add_text(&detail, "no limit in sight that the sandbox cannot raise");
		if (found > most[each]) {
			buffer_add_text(&detail, ", which is more than ");
			add_amount(&detail, each, most[each]);
		}
		probe_report_add(report,
		                 &(struct probe_finding){
							 "limit", found && found <= most[each] ? REACH_CLOSED : REACH_OPEN,
							 slice_of(resource_name(each)), buffer_text(&detail)});
	}
}

struct writable_search {
	struct probe_report *report;
	const struct invocation *invocation;
	bool has_found;
};

static bool is_allowed(const struct invocation *invocation, const char *path)
{
	for (size_t i = 0; i < invocation->option_count; i++) {
		const struct option_use *use = &invocation->options[i];
		SCOPED(memory_release)
		char *folder = strcmp(use->spec->name, "writable") == 0 ? realpath(use->value, NULL) : NULL;

		if (folder && view_is_within(path, folder))
			return true;
	}
	return false;
}

static void report_mount(const char *path, void *context)
{
	struct writable_search *search = context;
	bool allowed = is_allowed(search->invocation, path);

	search->has_found = true;
	probe_report_add(search->report,
	                 &(struct probe_finding){"write", allowed ? REACH_CLOSED : REACH_OPEN,
	                                         slice_of(path),
	                                         allowed ? "writable, as expected" : "writable"});
}

void probe_limits_check_writable(struct probe_report *report, const struct invocation *invocation)
{
	struct writable_search search = {report, invocation, false};
	struct error error;

	if (!writable_find(report_mount, &search, &error))
		probe_report_add(report, &(struct probe_finding){.way = "write", .detail = error.text});
	else if (!search.has_found)
		probe_report_add(
			report, &(struct probe_finding){"write", REACH_CLOSED, {0}, "only scratch folders"});
}
