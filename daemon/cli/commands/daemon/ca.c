/* `keymoat ca`: prints the CA certificate or the trust bundle. */
#include "base/memory.h"
#include "certs/authority.h"
#include "certs/bundle.h"
#include "daemon/cli/config.h"

static bool add_roots(struct buffer *pem, const struct invocation *invocation,
                      const struct state *state, struct error *error)
{
	static const struct upstream_spec none;
	struct error fault;
	SCOPED(policy_release) struct policy *policy = config_load(invocation, &fault);

	if (policy)
		return bundle_refresh(state, &policy->upstream, pem, error);
	/* Do not refresh the stored bundle: running sandboxes may need its upstream.ca roots. */
	if (config_exists(invocation))
		notice("leaving out any upstream.ca: %s", fault.text);
	return trust_gather(pem, &none, error);
}

static int run(const struct invocation *invocation)
{
	SCOPED(buffer_release) struct buffer pem = buffer_growing(2 * TRUST_PEM_MAX);
	struct error error;
	SCOPED(memory_release) char *path = config_state(invocation, &error);

	if (!path)
		return command_fail(STATUS_USAGE, &error);

	SCOPED(state_release) struct state *state = state_open(path, &error);
	if (!state ||
	    (invocation_has(invocation, "bundle") && !add_roots(&pem, invocation, state, &error)))
		return command_fail(STATUS_FAILED, &error);
	authority_format(&pem, state->authority);
	command_print(buffer_slice(&pem));
	return STATUS_DONE;
}

static const struct option_spec options[] = {
	{.name = "bundle", .help = "also the system's roots and upstream.ca"},
};

const struct command ca_command = {
	.name = "ca",
	.summary = "print the certificate that sandboxes must trust",
	.description = "Prints keymoat's CA certificate as PEM, making it if this is the first use.\n"
				   "Use --bundle for a client that takes one file as all of its roots.\n"
				   "While the CA is rotated, there are two certificates.",
	.example = "keymoat ca --bundle > keymoat-bundle.pem",
	.options = options,
	.option_count = COUNT_OF(options),
	.run = run,
};
