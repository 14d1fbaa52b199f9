#include "daemon/cli/commands/run/run_environment.h"

#include "base/memory.h"
#include "daemon/sandbox/mounts/layout.h"
#include "daemon/sandbox/run/variables.h"

#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	SEARCHED_LENGTH_MIN = 8 /* a shorter secret could match a word by chance */
};

static const char inherited[] = "PATH TERM COLORTERM NO_COLOR LANG LANGUAGE TZ";

static struct slice name_of(const char *assignment)
{
	return slice_make(assignment, strcspn(assignment, "="));
}

static const struct secret_spec *find_secret_named(const struct policy *policy, struct slice name)
{
	for (size_t i = 0; i < policy->source_count; i++) {
		const struct secret_spec *secret = policy->sources[i];
		const struct source_spec *input;
		if (slice_equal(name, slice_of(secret->name)))
			return secret;
		for (size_t j = 0; (input = source_input(&secret->from, j)); j++)
			if (input->kind == SOURCE_ENV && slice_equal(name, slice_of(input->name)))
				return secret;
	}
	return NULL;
}

static const struct secret_spec *find_secret_in(const struct policy *policy, const char *text)
{
	for (size_t i = 0; text && i < policy->source_count; i++) {
		const struct secret_spec *secret = policy->sources[i];
		const struct source_spec *input;
		for (size_t j = 0; (input = source_input(&secret->from, j)); j++) {
			const char *value = input->kind == SOURCE_ENV ? getenv(input->name) : NULL;
			if (value && strlen(value) >= SEARCHED_LENGTH_MIN && strstr(text, value))
				return secret;
		}
	}
	return NULL;
}

/* Returns the value for "NAME=VALUE" or "NAME", or NULL if that variable is not set. */
static const char *value_of(const char *option)
{
	const char *equals = strchr(option, '=');

	return equals ? equals + 1 : getenv(option);
}

static bool check_variable(const struct setting *variable, const struct policy *policy,
                           struct error *error)
{
	struct slice name = name_of(variable->text);
	const struct secret_spec *secret = find_secret_named(policy, name);

	if (!secret)
		secret = find_secret_in(policy, value_of(variable->text));
	return !secret || error_set(error,
	                            "%s %.*s clashes with the secret %s, which a sandbox never "
	                            "holds: --secret %s gives it a placeholder",
	                            variable->label, SLICE_ARGS(name), secret->name, secret->name);
}

bool run_environment_check(const char *const *command, const struct policy *policy,
                           struct error *error)
{
	SETTINGS_EACH (variable, &policy->private_sandbox->settings, SETTING_ENV)
		if (!check_variable(variable, policy, error))
			return false;
	for (; *command; command++) {
		const struct secret_spec *secret = find_secret_in(policy, *command);
		if (secret)
			return error_set(error,
			                 "the command holds the value of the secret %s: let a shell inside "
			                 "expand it, as in sh -c '... \"$%s\"'",
			                 secret->name, secret->name);
	}
	return true;
}

const char *run_environment_user(void)
{
	const struct passwd *entry = getpwuid(geteuid());

	return entry ? entry->pw_name : "sandbox";
}

static void add(struct buffer *out, struct slice name, const char *value)
{
	if (value)
		buffer_format(out, "%.*s=%s%c", SLICE_ARGS(name), value, '\0');
}

static void add_basics(struct buffer *out, const struct policy *policy)
{
	const char *user = run_environment_user();

	add(out, SLICE("PATH"), "/usr/local/bin:/usr/bin:/bin");
	for (char **entry = environ; *entry; entry++) {
		struct slice name = name_of(*entry);
		if ((slice_is_listed(name, inherited) || slice_starts_with(name, SLICE("LC_"))) &&
		    !find_secret_named(policy, name) && !find_secret_in(policy, *entry))
			add(out, name, value_of(*entry));
	}
	add(out, SLICE("HOME"), LAYOUT_HOME);
	add(out, SLICE("USER"), user);
	add(out, SLICE("LOGNAME"), user);
	add(out, SLICE("KEYMOAT_SANDBOX"), policy->private_sandbox->name);
}

void run_environment_add(struct buffer *out, const struct snapshot *snapshot, uint16_t proxy_port)
{
	const struct sandbox *sandbox = snapshot->policy->private_sandbox;
	SCOPED(variables_release) struct variables variables = {0};
	struct proxy_settings settings = {.proxy_port = proxy_port, .bundle_path = LAYOUT_BUNDLE};

	host_from_address(&(struct address){ADDRESS_V4, {127, 0, 0, 1}}, &settings.proxy_host);
	variables_build(&variables, sandbox, &snapshot->sandbox_credentials[sandbox->index], &settings);
	add_basics(out, snapshot->policy);
	for (size_t i = 0; i < variables.count; i++)
		add(out, slice_of(variables.items[i].name), variables.items[i].value);
	SETTINGS_EACH (variable, &sandbox->settings, SETTING_ENV)
		add(out, name_of(variable->text), value_of(variable->text));
}
