/* `keymoat env`: prints the environment variables for a sandbox. */
#include "base/json/writer.h"
#include "base/memory.h"
#include "certs/bundle.h"
#include "certs/java.h"
#include "certs/nss.h"
#include "daemon/cli/config.h"
#include "daemon/keeper/gather.h"
#include "daemon/sandbox/run/variables.h"
#include "daemon/state/sandbox_store.h"

#define WGETRC_FILE "bundle.wgetrc"

struct format {
	const char *name;
	bool (*write)(struct buffer *out, const struct variables *variables, struct error *error);
};

/* Skips names that a shell would reject or run as code, such as the variable for an npm scope. */
static bool write_shell(struct buffer *out, const struct variables *variables, struct error *error)
{
	(void)error;
	for (size_t i = 0; i < variables->count; i++) {
		const char *name = variables->items[i].name;
		struct slice rest = slice_of(variables->items[i].value), part;

		if (strspn(name, SHAPE_ALPHANUMERIC "_") < strlen(name)) {
			notice("a shell cannot set %s, which the other formats have", name);
			continue;
		}
		buffer_format(out, "export %s='", name);
		while (slice_cut(&rest, '\'', &part))
			buffer_format(out, "%.*s'\\''", SLICE_ARGS(part));
		buffer_format(out, "%.*s'\n", SLICE_ARGS(part));
	}
	return true;
}

/* Writes the format of `docker run --env-file`, which has no quoting and no escapes. */
static bool write_file(struct buffer *out, const struct variables *variables, struct error *error)
{
	for (size_t i = 0; i < variables->count; i++) {
		const struct variable *variable = &variables->items[i];

		if (strpbrk(variable->value, "\r\n"))
			return error_set(error, "an env-file cannot hold the line end in %s", variable->name);
		buffer_format(out, "%s=%s\n", variable->name, variable->value);
	}
	return true;
}

static bool write_json(struct buffer *out, const struct variables *variables, struct error *error)
{
	(void)error;
	jsonw_open(out, NULL, '{');
	for (size_t i = 0; i < variables->count; i++)
		jsonw_text(out, variables->items[i].name, variables->items[i].value);
	jsonw_close(out, '}');
	buffer_add_byte(out, '\n');
	return true;
}

static const struct format formats[] = {
	{"sh", write_shell},
	{"env-file", write_file},
	{"json", write_json},
};

static const struct format *choose_format(const struct invocation *invocation, struct error *error)
{
	const char *name = invocation_value(invocation, "format");
	bool json = invocation_has(invocation, "json");

	if (!name)
		name = json ? "json" : "sh";
	if (json && strcmp(name, "json") != 0) {
		error_write(error, "--json and --format %s contradict each other", name);
		return NULL;
	}
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (strcmp(name, formats[i].name) == 0)
			return &formats[i];
	error_write(error, "--format takes sh, env-file or json, not \"%s\"", name);
	return NULL;
}

static struct state *open_state(const struct policy *policy, struct error *error)
{
	SCOPED(memory_release) char *path = state_locate(policy->state, error);
	SCOPED(state_release) struct state *state = path ? state_open(path, error) : NULL;
	SCOPED(buffer_release) struct buffer roots = buffer_growing(TRUST_PEM_MAX);

	return state && bundle_refresh(state, &policy->upstream, &roots, error) ? STEAL(state) : NULL;
}

/* A failure is only a notice, so that the other clients still get their variables. */
static void refresh_stores(const struct state *state)
{
	struct error error;

	if (!java_store_refresh(state->path, &error))
		notice("Java will not trust keymoat: %s", error.text);
	if (!nss_database_refresh(state->path, &error) && nss_has_reader())
		notice("Chromium will not trust keymoat: %s", error.text);
}

/* wget built with GnuTLS has no variable for its roots. Returns the file's path, or NULL. */
static char *publish_wgetrc(const struct state *state, const char *bundle)
{
	SCOPED(memory_release) char *text = memory_format("ca_certificate = %s\n", bundle);
	struct error error;

	if (state_publish(state, WGETRC_FILE, slice_of(text), &error))
		return memory_format("%s/" WGETRC_FILE, state->path);
	notice("wget will not trust keymoat: %s", error.text);
	return NULL;
}

static int print_variables(struct snapshot *snapshot, const struct sandbox *sandbox,
                           struct proxy_settings settings, const struct format *format)
{
	struct error error;
	SCOPED(state_release) struct state *state = open_state(sandbox->policy, &error);
	SCOPED(variables_release) struct variables variables = {0};
	SCOPED(buffer_release) struct buffer out = buffer_growing(SIZE_MAX);

	if (!state)
		return command_fail(STATUS_FAILED, &error);

	SCOPED(memory_release) char *bundle = memory_format("%s/" STATE_BUNDLE_FILE, state->path);
	/* With --ca-path, the sandbox may not see this file, and wget stops if it is missing. */
	SCOPED(memory_release)
	char *wgetrc = settings.bundle_path ? NULL : publish_wgetrc(state, bundle);
	settings.wgetrc_path = wgetrc;
	if (!settings.bundle_path)
		settings.bundle_path = bundle;
	refresh_stores(state);
	gather_sandbox_credentials(snapshot, state, sandbox);
	variables_build(&variables, sandbox, &snapshot->sandbox_credentials[sandbox->index], &settings);
	if (!format->write(&out, &variables, &error))
		return command_fail(STATUS_USAGE, &error);
	command_print(buffer_slice(&out));
	return STATUS_DONE;
}

static int run(const struct invocation *invocation)
{
	struct proxy_settings settings = {.bundle_path = invocation_value(invocation, "ca-path")};
	struct error error;
	const struct format *format = choose_format(invocation, &error);
	SCOPED(memory_release) char *path = format ? config_locate(invocation, &error) : NULL;
	SCOPED(snapshot_release)
	struct snapshot *snapshot = path ? gather_policy(path, (struct slice){0}, &error) : NULL;
	const struct sandbox *sandbox =
		snapshot && sandbox_store_load(snapshot->policy, &error)
			? policy_find_sandbox(snapshot->policy, slice_of(invocation->arguments[0]), &error)
			: NULL;

	if (!sandbox ||
	    !proxy_settings_find(&settings, sandbox, invocation_value(invocation, "proxy"), &error))
		return command_fail(STATUS_USAGE, &error);
	return print_variables(snapshot, sandbox, settings, format);
}

static const struct option_spec options[] = {
	{.name = "format", .value = "FORMAT", .help = "sh (the default), env-file or json"},
	{.name = "json", .help = "the same as --format json"},
	{.name = "proxy", .value = "ADDRESS", .help = "the proxy's host and port, seen from inside"},
	{.name = "ca-path", .value = "PATH", .help = "the trust bundle's path, seen from inside"},
};

const struct command env_command = {
	.name = "env",
	.arguments = "SANDBOX",
	.least_arguments = 1,
	.most_arguments = 1,
	.summary = "print the variables to set in a sandbox",
	.description =
		"Prints the variables that make a sandbox's clients use the proxy and trust its\n"
		"CA, and a placeholder for each of its secrets. It never prints a secret.",
	.example = "(eval \"$(keymoat env coder)\" && curl https://docs.python.org/)",
	.options = options,
	.option_count = COUNT_OF(options),
	.run = run,
};
