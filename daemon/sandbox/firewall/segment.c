#include "daemon/sandbox/firewall/segment.h"

#include "base/memory.h"
#include "policy/sandboxes/dynamic_sandbox.h"

#include <stdlib.h>

/* This is stricter than the kernel's rule, because these names go into nft's input unescaped. */
static bool check_name(struct slice name, struct error *error)
{
	bool plain = name.length > 0 && name.length <= SEGMENT_NAME_MAX;

	for (size_t i = 0; plain && i < name.length; i++)
		plain = ascii_is_letter(name.data[i]) || ascii_is_digit(name.data[i]) ||
		        (i > 0 && slice_has(SLICE("_-."), name.data[i]));
	return plain || error_set(error,
	                          "\"%.*s\" cannot name an interface: use up to %d letters, digits "
	                          "and, after the first, _ - or .",
	                          SLICE_ARGS(name), SEGMENT_NAME_MAX);
}

bool segment_name(struct segment *segment, enum segment_kind kind, struct slice name,
                  struct error *error)
{
	segment->kind = kind;
	segment->name = name;
	return check_name(name, error);
}

static bool find_address(struct guest *guest, struct error *error)
{
	const struct table *sources = &guest->sandbox->policy->sandbox_sources;
	size_t cursor = 0, count = 0;
	struct network found = {0}, network;

	for (const struct sandbox *owner; (owner = table_next(sources, &cursor));) {
		memcpy(&network, table_key_before(sources, cursor).data, sizeof network);
		if (owner == guest->sandbox && network.address.family == ADDRESS_V4) {
			found = network;
			count++;
		}
	}
	if (count == 0)
		return error_set(error, "sandbox %s has no IPv4 source: give it one, as in source: [%s]",
		                 guest->sandbox->name, "10.200.0.2");
	if (count > 1 || found.prefix != 32)
		return error_set(error, "sandbox %s has several addresses: name the guest's own",
		                 guest->sandbox->name);
	guest->address = found.address;
	return true;
}

static bool identify(struct guest *guest, const struct policy *policy, struct slice who,
                     struct error *error)
{
	if (!address_parse(who, &guest->address)) {
		guest->sandbox = policy_find_sandbox(policy, who, error);
		return guest->sandbox && find_address(guest, error);
	}
	if (guest->address.family != ADDRESS_V4)
		return error_set(error, "a guest needs an IPv4 address, since the rules drop IPv6");
	guest->sandbox = policy_sandbox_at(policy, &guest->address);
	return guest->sandbox || error_set(error, "%.*s is no sandbox's source", SLICE_ARGS(who));
}

static bool check_guest(const struct segment *segment, const struct guest *guest,
                        struct error *error)
{
	if (!address_is_unicast(&guest->address) || address_is_loopback(&guest->address))
		return error_set(error, "no guest can have that address");
	for (size_t i = 0; i < segment->guest_count; i++) {
		const struct guest *other = &segment->guests[i];

		if (slice_equal(other->port, guest->port))
			return error_set(error, "%.*s has a guest already", SLICE_ARGS(other->port));
		if (address_equal(&other->address, &guest->address))
			return error_set(error, "the guest on %.*s has that address already",
			                 SLICE_ARGS(other->port));
	}
	if (!guest_listener(guest, LISTENER_PROXY) && !guest_listener(guest, LISTENER_TRANSPARENT))
		return error_set(error,
		                 "sandbox %s has no proxy or transparent listener that a guest can reach: "
		                 "add one on the IPv4 address of %.*s",
		                 guest->sandbox->name, SLICE_ARGS(segment->name));
	return true;
}

static bool take_port(const struct segment *segment, struct slice *text, struct slice *port,
                      struct error *error)
{
	if (segment->kind == SEGMENT_TAP) {
		*port = segment->name;
		return !slice_has(*text, '=') ||
		       error_set(error, "a tap has no ports: write only the address or the sandbox");
	}
	if (!slice_cut(text, '=', port))
		return error_set(error, "write PORT=ADDRESS or PORT=SANDBOX");
	if (slice_equal(*port, segment->name))
		return error_set(error, "that is the bridge itself, not one of its ports");
	return check_name(*port, error);
}

bool segment_add_guest(struct segment *segment, const struct policy *policy, struct slice text,
                       struct error *error)
{
	struct guest guest = {0};

	if (!take_port(segment, &text, &guest.port, error) || !identify(&guest, policy, text, error) ||
	    !check_guest(segment, &guest, error))
		return false;
	segment->guests = memory_resize(segment->guests, segment->guest_count + 1, sizeof guest);
	segment->guests[segment->guest_count++] = guest;
	return true;
}

void segment_release(struct segment *segment)
{
	free(segment->guests);
	*segment = (struct segment){0};
}

bool guest_may_use(const struct guest *guest, const struct listener_spec *listener)
{
	const struct address *address = &listener->endpoint.address;

	return (!listener->owner || listener->owner == guest->sandbox) &&
	       address->family == ADDRESS_V4 && !address_is_loopback(address);
}

const struct listener_spec *guest_listener(const struct guest *guest, enum listener_kind kind)
{
	const struct policy *policy = guest->sandbox->policy;
	const struct listener_spec *best = NULL;

	POLICY_EACH_LISTENER (listener, policy) {
		if (listener->kind == kind && guest_may_use(guest, listener) &&
		    (!best || (listener->owner && !best->owner)))
			best = listener;
	}
	return best;
}
