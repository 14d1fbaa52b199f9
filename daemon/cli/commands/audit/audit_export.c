/* `keymoat audit export`: writes calls as JSON or CSV, or sends them to an OTLP receiver. */
#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/text/number.h"
#include "daemon/audit/export/csv.h"
#include "daemon/audit/export/otlp.h"
#include "daemon/audit/export/tail.h"
#include "daemon/audit/show/view.h"
#include "daemon/cli/commands/audit/log_input.h"
#include "daemon/cli/commands/audit/otlp_sender.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#define USUAL_RETRY_TIME MINUTE

enum {
	BATCH_SIZE = 512 * 1024, /* one call may exceed it; many receivers accept only 1 MiB */
	FOLLOW_INTERVAL = 250,
};

enum format {
	FORMAT_JSON,
	FORMAT_CSV,
	FORMAT_OTLP,
};

struct export_run {
	enum format format;
	struct log_input input;
	struct otlp_sender sender;
	struct buffer batch;
	const char *cursor_path; /* or NULL */
	struct export_cursor cursor;
	int lock;
};

static void run_release(struct export_run *run)
{
	log_input_release(&run->input);
	otlp_sender_release(&run->sender);
	buffer_release(&run->batch);
	export_cursor_release(&run->cursor);
	fd_close(&run->lock);
}

static bool send_batch(struct export_run *run, struct error *error)
{
	struct utsname system = {0};

	progress_clear(&run->input.progress);
	if (run->format == FORMAT_OTLP) {
		uname(&system);
		otlp_finish(&run->batch, slice_of(system.nodename));
		return otlp_sender_deliver(&run->sender, buffer_slice(&run->batch), error);
	}
	/* The output must be on disk before the cursor is. A pipe or a terminal cannot be synced. */
	return (file_write_all(STDOUT_FILENO, buffer_slice(&run->batch)) &&
	        (!run->cursor_path || fdatasync(STDOUT_FILENO) == 0 || errno == EINVAL)) ||
	       error_set_errno(error, "cannot write the output");
}

/* The cursor is saved only after delivery, so each call is exported at least once. */
static bool flush(struct export_run *run, struct error *error)
{
	if (buffer_length(&run->batch) && !send_batch(run, error))
		return false;
	buffer_truncate(&run->batch, 0);
	return !run->cursor_path || export_cursor_save(&run->cursor, run->cursor_path, error);
}

static bool take(void *context, const struct audit_entry *call, struct error *error)
{
	struct export_run *run = context;

	if (!audit_filter_passes(&run->input.filter, call))
		return true;
	if (run->format == FORMAT_OTLP)
		otlp_add_call(&run->batch, call, clock_wall());
	else if (run->format == FORMAT_CSV)
		csv_add_call(&run->batch, call);
	else
		audit_view_json(&run->batch, call);
	return buffer_length(&run->batch) < BATCH_SIZE || flush(run, error);
}

static bool take_new_calls(struct export_run *run, struct error *error)
{
	const struct audit_entry *call;
	enum audit_step step;

	if (run->cursor_path)
		return export_tail(run->input.folder, &run->cursor, (struct export_sink){take, run}, error);
	while ((step = log_input_next(&run->input, &call, error)) == AUDIT_STEP_CALL)
		if (!take(run, call, error))
			return false;
	return step == AUDIT_STEP_NONE;
}

/* Each save replaces the cursor's file, so the lock is on a separate file. */
static bool open_cursor(struct export_run *run, struct error *error)
{
	SCOPED(memory_release) char *path = memory_format("%s.lock", run->cursor_path);

	run->lock = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
	if (run->lock >= 0 && flock(run->lock, LOCK_EX | LOCK_NB) == 0)
		return export_cursor_load(&run->cursor, run->cursor_path, error);
	if (errno == EWOULDBLOCK)
		return error_set(error, "another export is using %s", run->cursor_path);
	return error_set_errno(error, "cannot lock %s", path);
}

static bool open_output(struct export_run *run, const struct invocation *invocation,
                        struct error *error)
{
	const char *url = invocation_value(invocation, "otlp");
	const char *retry_time = invocation_value(invocation, "retry-for");
	bool csv = invocation_has(invocation, "csv");
	struct stat output;

	if (csv + invocation_has(invocation, "json") + (url != NULL) > 1)
		return error_set(error, "choose one of --json, --csv and --otlp");
	if (retry_time && !url)
		return error_set(error, "--retry-for needs --otlp");
	run->sender.retry_time = run->input.follow ? INT64_MAX : USUAL_RETRY_TIME;
	if (retry_time && !number_parse_duration(slice_of(retry_time), &run->sender.retry_time))
		return error_set(error, "--retry-for takes " NUMBER_DURATION_WANTED ", not \"%s\"",
		                 retry_time);
	if (url) {
		run->format = FORMAT_OTLP;
		return otlp_sender_open(&run->sender, invocation, url, error);
	}
	run->format = csv ? FORMAT_CSV : FORMAT_JSON;
	/* A file that is being appended to already has its heading. */
	if (csv && (fstat(STDOUT_FILENO, &output) < 0 || !S_ISREG(output.st_mode) || !output.st_size))
		csv_add_heading(&run->batch);
	return true;
}

/* Returns false once the reader of standard output has gone. */
static bool wait_for_more(const struct export_run *run)
{
	struct pollfd output = {.fd = run->format == FORMAT_OTLP ? -1 : STDOUT_FILENO};

	return poll(&output, 1, FOLLOW_INTERVAL) <= 0;
}

static int export_calls(const struct invocation *invocation)
{
	SCOPED(run_release)
	struct export_run run = {
		.input.follow = invocation_has(invocation, "follow"),
		.batch = buffer_growing(SIZE_MAX / 2),
		.cursor_path = invocation_value(invocation, "cursor"),
		.lock = -1,
	};
	struct error error;

	if (!log_input_open(&run.input, invocation, &error) || !open_output(&run, invocation, &error))
		return command_fail(STATUS_USAGE, &error);
	if (run.cursor_path && !open_cursor(&run, &error))
		return command_fail(STATUS_FAILED, &error);
	do {
		if (!take_new_calls(&run, &error) || !flush(&run, &error))
			return command_fail(STATUS_FAILED, &error);
	} while (run.input.follow && wait_for_more(&run));
	return STATUS_DONE;
}

static const struct option_spec options[] = {
	{.name = "json", .help = "one JSON object a line; the default"},
	{.name = "csv", .help = "a table for spreadsheets"},
	{.name = "otlp", .value = "URL", .help = "send to this OpenTelemetry receiver, by HTTP"},
	{.name = "follow", .letter = 'f', .help = "keep running, and export each call as it ends"},
	{.name = "cursor", .value = "FILE", .help = "go on from the place kept in this file"},
	{.name = "retry-for", .value = "TIME", .help = "give up after this: 1m; never with -f"},
	LOG_INPUT_OPTIONS,
};

const struct command audit_export_command = {
	.name = "audit export",
	.summary = "export calls as JSON Lines, CSV or OpenTelemetry logs",
	.description = "Writes calls to standard output, or sends them to a receiver. With a cursor,\n"
				   "each call is exported at least once, across outages and restarts. A\n"
				   "receiver's key goes in OTEL_EXPORTER_OTLP_HEADERS, as NAME=VALUE.",
	.example = "keymoat audit export -f --otlp http://localhost:4318 --cursor otlp.cursor",
	.options = options,
	.option_count = COUNT_OF(options),
	.run = export_calls,
};
