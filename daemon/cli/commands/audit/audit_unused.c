/* `keymoat audit unused`: lists what the configuration allows but no call needed. */
#include "base/codec/encoding.h"
#include "base/json/writer.h"
#include "base/os/clock.h"
#include "daemon/audit/review/unused.h"
#include "daemon/audit/review/wording.h"
#include "daemon/cli/commands/audit/log_input.h"
#include "daemon/cli/config.h"

#include <stdio.h>

#define WEEK (7 * DAY)

struct listing {
	const struct sandbox *only; /* NULL for all */
	bool json;
	int64_t asked, covered;
	const struct sandbox *heading;
	size_t count;
	struct buffer out;
};

static void add_json(struct listing *listing, const struct unused_item *item)
{
	struct buffer *out = &listing->out;

	jsonw_open(out, NULL, '{');
	jsonw_text(out, "sandbox", item->sandbox ? item->sandbox->name : NULL);
	jsonw_text(out, "kind", item->kind);
	jsonw_text(out, "rule", item->text);
	jsonw_text(out, "rule_source", item->source);
	jsonw_text(out, "instead", item->instead);
	jsonw_number(out, "asked_ms", (uint64_t)listing->asked);
	jsonw_number(out, "covered_ms", (uint64_t)listing->covered);
	buffer_add_text(out, "}\n");
}

static void add_text(struct listing *listing, const struct unused_item *item)
{
	struct buffer *out = &listing->out;

	if (listing->count == 0 || item->sandbox != listing->heading)
		buffer_format(out, "\n%s\n", item->sandbox ? item->sandbox->name : "Held by no sandbox");
	listing->heading = item->sandbox;
	buffer_format(out, "  %-8s ", item->kind);
	printable_encode(out, slice_of(item->text));
	buffer_add_text(out, "  (");
	printable_encode(out, slice_of(item->source));
	if (item->instead) {
		buffer_add_text(out, "; this would do: ");
		printable_encode(out, slice_of(item->instead));
	}
	buffer_add_text(out, ")\n");
}

static void add_item(const struct unused_item *item, void *context)
{
	struct listing *listing = context;

	if (listing->only && item->sandbox != listing->only)
		return;
	(listing->json ? add_json : add_text)(listing, item);
	listing->count++;
}

static void add_coverage(struct buffer *out, const struct listing *listing, struct audit_span span)
{
	buffer_add_text(out, "The log covers ");
	if (span.last)
		wording_add_duration(out, listing->covered);
	buffer_add_text(out, span.last ? " of the " : "none of the ");
	wording_add_duration(out, listing->asked);
	buffer_add_text(out, " asked for");
	if (span.last) {
		buffer_add_text(out, ": ");
		wording_add_time(out, span.first);
		buffer_add_text(out, " to ");
		wording_add_time(out, span.last);
		buffer_add_text(out, " UTC");
	}
	buffer_add_byte(out, '.');
}

static void print(struct listing *listing, struct unused *unused, struct audit_span span)
{
	listing->covered = span.last - span.first;
	listing->out = buffer_growing(SIZE_MAX / 2);
	add_coverage(&listing->out, listing, span);
	if (listing->json)
		notice("%s", buffer_text(&listing->out));
	else
		puts(buffer_text(&listing->out));
	buffer_truncate(&listing->out, 0);
	unused_list(unused, add_item, listing);
	if (listing->count == 0 && !listing->json)
		buffer_add_text(&listing->out, "Every rule, service and secret was used.\n");
	command_print(buffer_slice(&listing->out));
	buffer_release(&listing->out);
}

static int run(const struct invocation *invocation)
{
	struct error error;
	SCOPED(policy_release) struct policy *policy = config_load(invocation, &error);
	SCOPED(log_input_release) struct log_input input = {0};
	SCOPED(unused_release) struct unused unused = {.policy = policy};
	struct listing listing = {.json = invocation_has(invocation, "json")};
	struct audit_filter *filter = &input.filter;
	int64_t end = clock_wall();
	const struct audit_entry *call;
	enum audit_step step;

	if (!policy || !log_input_open(&input, invocation, &error) ||
	    (filter->sandbox.length &&
	     !(listing.only = policy_find_sandbox(policy, filter->sandbox, &error))))
		return command_fail(STATUS_USAGE, &error);
	/* Other sandboxes may extend this sandbox or be made from it, so their calls count too. */
	filter->sandbox = SLICE("");
	end = filter->until ? filter->until : end;
	filter->since = filter->since ? filter->since : end - WEEK;
	/*
	 * Round to seconds, because time has passed since --since was read and a week must not print as
	 * 6.9 days.
	 */
	listing.asked = end > filter->since ? (end - filter->since + SECOND / 2) / SECOND * SECOND : 0;
	while ((step = log_input_next(&input, &call, &error)) == AUDIT_STEP_CALL)
		unused_add(&unused, call);
	if (step == AUDIT_STEP_FAILED)
		return command_fail(STATUS_FAILED, &error);
	print(&listing, &unused, log_input_span(&input));
	return STATUS_DONE;
}

static const struct option_spec options[] = {
	{.name = "json", .help = "one JSON object a line"},
	{.name = "sandbox", .value = "NAME", .help = "only what this sandbox lists"},
	LOG_INPUT_OPTIONS_TIME,
};

const struct command audit_unused_command = {
	.name = "audit unused",
	.summary = "list the rules, services and secrets that no call needs",
	.description = "Judges the last week's calls by the configuration as it is now, and lists the\n"
				   "allow rules, services and secrets that none of them would use. It says how\n"
				   "much of that time the log covers.",
	.example = "keymoat audit unused --since 30d",
	.options = options,
	.option_count = COUNT_OF(options),
	.run = run,
};
