#include "daemon/cli/config.h"

#include "base/memory.h"
#include "certs/state.h"
#include "daemon/state/sandbox_store.h"
#include "policy/file/load.h"
#include "policy/find/machine.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define SYSTEM_FILE "/etc/keymoat/keymoat.yaml"

static char *named_file(const struct invocation *invocation)
{
	const char *path = invocation_value(invocation, "config");

	if (!path)
		path = getenv("KEYMOAT_CONFIG");
	return path && path[0] ? slice_duplicate(slice_of(path)) : NULL;
}

/* Ignores relative paths: they would lead into the working folder, where an agent can write. */
static char *user_file(void)
{
	const char *base = getenv("XDG_CONFIG_HOME");

	if (base && base[0] == '/')
		return memory_format("%s/keymoat/keymoat.yaml", base);

	const char *home = machine_home();
	return home ? memory_format("%s/.config/keymoat/keymoat.yaml", home) : NULL;
}

/* An unreadable file counts as present, so that another policy does not silently take its place. */
static bool is_there(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 || (errno != ENOENT && errno != ENOTDIR);
}

char *config_locate(const struct invocation *invocation, struct error *error)
{
	char *named = named_file(invocation);

	if (named)
		return named;

	SCOPED(memory_release) char *own = user_file();
	if (own && is_there(own))
		return STEAL(own);
	if (is_there(SYSTEM_FILE))
		return slice_duplicate(SLICE(SYSTEM_FILE));
	error_write(error,
	            "there is no configuration at %s%s" SYSTEM_FILE
	            ": write one with `keymoat init`, or name one with -c FILE",
	            own ? own : "", own ? " or " : "");
	return NULL;
}

char *config_locate_new(const struct invocation *invocation, struct error *error)
{
	char *path = named_file(invocation);

	if (!path)
		path = user_file();
	if (!path)
		error_write(error, "there is no home folder for the configuration: name a file with -c");
	return path;
}

struct policy *config_load(const struct invocation *invocation, struct error *error)
{
	SCOPED(memory_release) char *path = config_locate(invocation, error);
	SCOPED(policy_input_release) struct policy_input input = {0};

	return path && policy_input_read(&input, path, error) ? policy_load(&input, error) : NULL;
}

struct policy *config_load_all(const struct invocation *invocation, struct error *error)
{
	SCOPED(policy_release) struct policy *policy = config_load(invocation, error);

	return policy && sandbox_store_load(policy, error) ? STEAL(policy) : NULL;
}

struct policy *config_load_catalogue(const struct invocation *invocation, struct error *error)
{
	SCOPED(memory_release) char *path = config_locate(invocation, error);
	SCOPED(policy_input_release) struct policy_input input = {0};

	return policy_input_read(&input, path, error) ? policy_load_catalogue(&input, error) : NULL;
}

bool config_exists(const struct invocation *invocation)
{
	struct error ignored;
	SCOPED(memory_release) char *path = config_locate(invocation, &ignored);

	return path != NULL;
}

char *config_state(const struct invocation *invocation, struct error *error)
{
	struct error ignored;
	SCOPED(memory_release) char *path = config_locate(invocation, &ignored);
	SCOPED(policy_input_release) struct policy_input input = {0};
	SCOPED(memory_release) char *configured = NULL;

	if (invocation_has(invocation, "state"))
		return state_locate(invocation_value(invocation, "state"), error);
	if (path &&
	    (!policy_input_read(&input, path, error) || !policy_load_state(&input, &configured, error)))
		return NULL;
	return state_locate(configured, error);
}
