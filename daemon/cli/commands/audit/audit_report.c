/* `keymoat audit report`: summarizes the log, with findings for a reviewer. */
#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/text/number.h"
#include "daemon/audit/review/report/aggregator.h"
#include "daemon/cli/commands/audit/log_input.h"

struct form {
	void (*write)(struct buffer *out, const struct report *report, size_t most);
	uint64_t most;
};

static bool read_form(const struct invocation *invocation, struct form *form, struct error *error)
{
	bool json = invocation_has(invocation, "json"), html = invocation_has(invocation, "html");
	const char *top = invocation_value(invocation, "top");

	if (json && html)
		return error_set(error, "choose one of --json and --html");
	if (json)
		*form = (struct form){report_write_json, UINT32_MAX};
	else
		*form = html ? (struct form){report_write_html, 100} : (struct form){report_write_text, 20};
	return !top || (number_parse(slice_of(top), UINT32_MAX, &form->most) && form->most) ||
	       error_set(error, "--top takes a number from 1 up, not \"%s\"", top);
}

static bool read_into(struct aggregator *aggregator, struct log_input *input,
                      void (*take)(struct aggregator *aggregator, const struct audit_entry *call),
                      struct error *error)
{
	const struct audit_entry *call;
	enum audit_step step;

	input->is_loose = true;
	while ((step = log_input_next(input, &call, error)) == AUDIT_STEP_CALL)
		take(aggregator, call);
	return step == AUDIT_STEP_NONE;
}

/* A host is not new if it was reached in the weeks before the report. */
static bool look_back(struct aggregator *aggregator, const struct invocation *invocation,
                      int64_t since, struct error *error)
{
	SCOPED(log_input_release) struct log_input earlier = {0};

	if (!log_input_open(&earlier, invocation, error))
		return false;
	earlier.filter.since = aggregator_look_back(since);
	earlier.filter.until = since;
	return read_into(aggregator, &earlier, aggregator_remember, error);
}

static bool has_high_finding(const struct report *report)
{
	for (size_t i = 0; i < report->finding_count; i++)
		if (strcmp(report_finding_info(report->findings[i]->kind)->severity, "high") == 0)
			return true;
	return false;
}

static int run(const struct invocation *invocation)
{
	SCOPED(log_input_release) struct log_input input = {0};
	const char *path = invocation->arguments[0];
	struct error error;
	struct form form;

	if (!read_form(invocation, &form, &error) || !log_input_open(&input, invocation, &error))
		return command_fail(STATUS_USAGE, &error);

	int64_t since = input.filter.since;
	int64_t end = input.filter.until ? input.filter.until : clock_wall();
	SCOPED(aggregator_release)
	struct aggregator *aggregator = aggregator_new(since ? since : end - DAY);
	if ((since && !look_back(aggregator, invocation, since, &error)) ||
	    !read_into(aggregator, &input, aggregator_add, &error))
		return command_fail(STATUS_FAILED, &error);

	SCOPED(report_release) struct report report = {0};
	SCOPED(buffer_release) struct buffer out = buffer_growing(SIZE_MAX / 2);
	aggregator_report(aggregator, &report);
	form.write(&out, &report, (size_t)form.most);
	if (!path)
		command_print(buffer_slice(&out));
	else if (!file_replace(path, buffer_slice(&out), 0600, &error))
		return command_fail(STATUS_FAILED, &error);
	if (invocation_has(invocation, "strict") && report.total.calls == 0)
		return command_fail_with(STATUS_FAILED, LOG_INPUT_NO_CALL);
	if (invocation_has(invocation, "strict") && has_high_finding(&report))
		return command_fail_with(STATUS_FAILED, "the report has a finding of high severity");
	return STATUS_DONE;
}

static const struct option_spec options[] = {
	{.name = "json", .help = "one JSON object"},
	{.name = "html", .help = "one page with charts, which needs no other file"},
	{.name = "top", .value = "N", .help = "rows in each list: 20; 100 in HTML; all in JSON"},
	{.name = "strict", .help = "exit with 1 on a finding of high severity, or no call"},
	LOG_INPUT_OPTIONS,
};

const struct command audit_report_command = {
	.name = "audit report",
	.arguments = "[FILE]",
	.most_arguments = 1,
	.summary = "sum up the log, with what needs a look first",
	.description = "Lists findings, then the calls, bytes, refusals and model tokens of each\n"
				   "sandbox, host and secret. It writes to FILE, or else to standard output.",
	.example = "keymoat audit report --since 7d --html report.html",
	.options = options,
	.option_count = COUNT_OF(options),
	.run = run,
};
