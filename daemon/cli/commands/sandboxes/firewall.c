/* `keymoat firewall`: prints nftables rules for a bridge or a tap. */
#include "daemon/cli/config.h"
#include "daemon/sandbox/firewall/ruleset.h"

static bool read_interface(struct segment *segment, const struct invocation *invocation,
                           struct error *error)
{
	const char *bridge = invocation_value(invocation, "bridge");
	const char *tap = invocation_value(invocation, "tap");

	if (!bridge == !tap)
		return error_set(error, "firewall takes either --bridge NAME or --tap NAME");
	segment->isolates = invocation_has(invocation, "isolate");
	if (tap && segment->isolates)
		return error_set(error, "--isolate is for a bridge");
	return segment_name(segment, tap ? SEGMENT_TAP : SEGMENT_BRIDGE, slice_of(tap ? tap : bridge),
	                    error);
}

static bool read_guests(struct segment *segment, const struct policy *policy,
                        const struct invocation *invocation, struct error *error)
{
	for (size_t i = 0; i < invocation->option_count; i++) {
		const struct option_use *use = &invocation->options[i];

		if (strcmp(use->spec->name, "guest") == 0 &&
		    !segment_add_guest(segment, policy, slice_of(use->value), error))
			return error_prefix(error, "--guest %.100s", use->value);
	}
	return true;
}

static bool write_rules(struct buffer *out, const struct invocation *invocation,
                        struct error *error)
{
	SCOPED(segment_release) struct segment segment = {0};

	if (!read_interface(&segment, invocation, error))
		return false;
	if (invocation_has(invocation, "remove")) {
		ruleset_write_removal(out, &segment);
		return !invocation_has(invocation, "guest") ||
		       error_set(error, "--remove opens the whole interface, and takes no --guest");
	}

	SCOPED(policy_release) struct policy *policy = config_load_all(invocation, error);
	if (!policy || !read_guests(&segment, policy, invocation, error))
		return false;
	if (segment.guest_count == 0)
		notice("with no --guest, these rules let nothing through %s", segment.name.data);
	ruleset_write(out, &segment);
	return true;
}

static int run(const struct invocation *invocation)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(SIZE_MAX);
	struct error error;

	if (!write_rules(&out, invocation, &error))
		return command_fail(STATUS_USAGE, &error);
	command_print(buffer_slice(&out));
	return STATUS_DONE;
}

static const struct option_spec options[] = {
	{.name = "bridge", .value = "NAME", .help = "the bridge that the guests are on"},
	{.name = "tap", .value = "NAME", .help = "a tap with one guest, on no bridge"},
	{.name = "guest",
     .value = "[PORT=]WHO",
     .help = "an address or a sandbox, and its port of the bridge",
     .repeatable = true},
	{.name = "isolate", .help = "also part unlisted ports; needs nft_meta_bridge"},
	{.name = "remove", .help = "print what deletes the rules instead"},
};

const struct command firewall_command = {
	.name = "firewall",
	.summary = "print nftables rules that close a bridge or a tap",
	.description =
		"Prints rules that turn each guest's TCP and DNS to keymoat, drop all else, and\n"
		"tie each address to its port. It changes nothing: load them with nft.",
	.example = "keymoat firewall --bridge moat0 --guest veth0=coder | sudo nft -f -\n"
			   "keymoat firewall --tap tap0 --guest 10.200.0.2 | sudo nft -f -",
	.options = options,
	.option_count = COUNT_OF(options),
	.run = run,
};
