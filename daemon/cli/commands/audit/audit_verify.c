/* `keymoat audit verify`: checks the log against its seals. */
#include "base/codec/encoding.h"
#include "base/json/writer.h"
#include "base/memory.h"
#include "certs/state.h"
#include "daemon/audit/seal.h"
#include "daemon/audit/verify/verify.h"
#include "daemon/cli/commands/audit/progress.h"
#include "daemon/cli/config.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <unistd.h>

#define KEY_FILE "seal.pub"

DEFINE_RELEASE(public_key_release, EVP_PKEY, EVP_PKEY_free)

struct output {
	bool json;
	struct progress progress;
};

static void print_line(struct output *output, struct buffer *line)
{
	if (output->json)
		jsonw_close(line, '}');
	buffer_add_byte(line, '\n');
	progress_clear(&output->progress);
	command_print(buffer_slice(line));
}

static void print_finding(void *context, const struct verify_finding *finding)
{
	SCOPED(buffer_release) struct buffer line = buffer_growing(SIZE_MAX);
	struct output *output = context;

	if (output->json) {
		jsonw_open(&line, NULL, '{');
		jsonw_text(&line, "kind", verify_kind_name(finding->kind));
		jsonw_boolean(&line, "tampering", finding->kind != VERIFY_UNSEALED);
		jsonw_text(&line, "file", finding->file);
		if (finding->line)
			jsonw_number(&line, "line", finding->line);
		else
			jsonw_text(&line, "line", NULL);
		jsonw_text(&line, "message", finding->message);
	} else {
		printable_encode(&line, slice_of(finding->file));
		if (finding->line)
			buffer_format(&line, ":%" PRIu64, finding->line);
		buffer_format(&line, ": %s: ", verify_kind_name(finding->kind));
		printable_encode(&line, slice_of(finding->message));
	}
	print_line(output, &line);
}

static void show_progress(void *context, uint64_t done, uint64_t total)
{
	progress_show(&((struct output *)context)->progress, done, total);
}

static void add_count(struct buffer *line, const char *before, uint64_t count, const char *noun)
{
	buffer_format(line, "%s%" PRIu64 " %s%s", before, count, noun, count == 1 ? "" : "s");
}

static void print_totals(struct output *output, const struct verify_totals *totals)
{
	SCOPED(buffer_release) struct buffer line = buffer_growing(SIZE_MAX);

	if (output->json) {
		jsonw_open(&line, NULL, '{');
		jsonw_text(&line, "kind", "summary");
		jsonw_boolean(&line, "tampering", totals->faults > 0);
		jsonw_number(&line, "files", totals->files);
		jsonw_number(&line, "open_files", totals->open_files);
		jsonw_number(&line, "sealed", totals->sealed);
		jsonw_number(&line, "unsealed", totals->unsealed);
		jsonw_boolean(&line, "dropped", totals->has_dropped);
	} else {
		if (totals->faults)
			add_count(&line, "FAILED with ", totals->faults, "fault");
		add_count(&line, totals->faults ? ": " : "ok: ", totals->files, "file");
		add_count(&line, ", ", totals->sealed, "sealed record");
		if (totals->unsealed)
			add_count(&line, ", ", totals->unsealed, "unsealed record");
		if (totals->open_files)
			add_count(&line, ", ", totals->open_files, "open file");
		if (totals->has_dropped)
			buffer_add_text(&line, "; retention has dropped older files");
	}
	print_line(output, &line);
}

/* `place` is a state folder, or an audit folder itself. Free the result. */
static char *find_folder(const char *place, bool is_state)
{
	SCOPED(memory_release) char *inner = memory_format("%s/" STATE_AUDIT_FOLDER, place);

	return is_state || access(inner, F_OK) == 0 ? STEAL(inner) : slice_duplicate(slice_of(place));
}

static EVP_PKEY *load_key(const char *named, const char *folder, struct error *error)
{
	SCOPED(memory_release) char *inside = memory_format("%s/" KEY_FILE, folder);
	SCOPED(memory_release) char *beside = memory_format("%s/../" KEY_FILE, folder);

	if (named)
		return audit_public_key_load(named, error);
	if (access(beside, F_OK) == 0)
		return audit_public_key_load(beside, error);
	if (access(inside, F_OK) == 0)
		return audit_public_key_load(inside, error);
	error_write(error, "there is no " KEY_FILE " in or beside %s: name it with --key", folder);
	return NULL;
}

static int run(const struct invocation *invocation)
{
	struct output output = {invocation_has(invocation, "json"), {.doing = "verifying"}};
	const char *named = invocation->arguments[0];
	struct verify_totals totals;
	struct error error;

	SCOPED(memory_release) char *state = named ? NULL : config_state(invocation, &error);
	if (!named && !state)
		return command_fail(STATUS_USAGE, &error);

	SCOPED(memory_release) char *folder = find_folder(named ? named : state, !named);
	if (access(folder, R_OK | X_OK) < 0) {
		error_write_errno(&error, "cannot read %s", folder);
		return command_fail(STATUS_FAILED, &error);
	}

	SCOPED(public_key_release)
	EVP_PKEY *key = load_key(invocation_value(invocation, "key"), folder, &error);
	if (!key)
		return command_fail(STATUS_USAGE, &error);

	struct verify_job job = {folder, key, print_finding, show_progress, &output};
	if (!verify_folder(&job, &totals, &error)) {
		progress_clear(&output.progress);
		return command_fail(STATUS_FAILED, &error);
	}
	print_totals(&output, &totals);
	return totals.faults ? STATUS_FAILED : STATUS_DONE;
}

static const struct option_spec options[] = {
	{.name = "key", .value = "FILE", .help = "the public key; by default the state's seal.pub"},
	{.name = "json", .help = "one JSON object a line"},
};

const struct command audit_verify_command = {
	.name = "audit verify",
	.arguments = "[FOLDER]",
	.most_arguments = 1,
	.summary = "check that the audit log has not been tampered with",
	.description = "Checks the audit log, or a copy of it in FOLDER, against its seals. It says\n"
				   "where a record was edited, removed or moved, and which file was cut or is\n"
				   "missing, and then exits with 1. It needs only the public key.",
	.example = "keymoat audit verify /backup/audit --key seal.pub",
	.options = options,
	.option_count = COUNT_OF(options),
	.run = run,
};
