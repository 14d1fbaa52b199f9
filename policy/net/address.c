#include "policy/net/address.h"

#include "base/text/number.h"

#include <arpa/inet.h>

#define V4(a, b, c, d, prefix)                                                                     \
	{                                                                                              \
		{ADDRESS_V4, {a, b, c, d}}, prefix                                                         \
	}
#define V6(first, second, prefix)                                                                  \
	{                                                                                              \
		{ADDRESS_V6, {(first) >> 8, (first)&0xff, (second) >> 8, (second)&0xff}}, prefix           \
	}

/*
 * These come from IANA's special-purpose registries (RFC 6890). Each block of protocol assignments
 * counts as a whole, even its few anycast services, because those answer from the local network.
 */
static const struct network special[] = {
	V4(10, 0, 0, 0, 8),       /* private */
	V4(100, 64, 0, 0, 10),    /* carrier-grade NAT */
	V4(127, 0, 0, 0, 8),      /* loopback */
	V4(169, 254, 0, 0, 16),   /* link-local, with most clouds' metadata */
	V4(172, 16, 0, 0, 12),    /* private */
	V4(192, 0, 0, 0, 24),     /* protocol assignments */
	V4(192, 0, 2, 0, 24),     /* documentation */
	V4(192, 88, 99, 0, 24),   /* 6to4 relays */
	V4(192, 168, 0, 0, 16),   /* private */
	V4(198, 18, 0, 0, 15),    /* benchmarks */
	V4(198, 51, 100, 0, 24),  /* documentation */
	V4(203, 0, 113, 0, 24),   /* documentation */
	V4(240, 0, 0, 0, 4),      /* reserved */
	V4(168, 63, 129, 16, 32), /* in no registry, but Azure's host agent answers there */
	V6(0x2001, 0, 23),        /* protocol assignments, with Teredo */
	V6(0x2001, 0xdb8, 32),    /* documentation */
	V6(0x2002, 0, 16),        /* 6to4 */
	V6(0x3ffe, 0, 16),        /* the former 6bone */
	V6(0x3fff, 0, 20),        /* documentation */
};

static const struct network not_unicast[] = {
	V4(0, 0, 0, 0, 8), V4(224, 0, 0, 0, 4), V4(255, 255, 255, 255, 32),
	V6(0, 0, 128),     V6(0xff00, 0, 8),
};

static const struct network global_v6 = V6(0x2000, 0, 3);
static const struct network mapped = {{ADDRESS_V6, {[10] = 0xff, 0xff}}, 96};

static bool is_among(const struct network *networks, size_t count, const struct address *address)
{
	for (size_t i = 0; i < count; i++)
		if (network_contains(&networks[i], address))
			return true;
	return false;
}

bool address_parse(struct slice text, struct address *address)
{
	char storage[INET6_ADDRSTRLEN];
	struct buffer copy = buffer_fixed(storage, sizeof storage);
	bool is_v6 = slice_has(text, ':');

	*address = (struct address){0};
	buffer_add(&copy, text);
	if (slice_has(text, '\0') ||
	    inet_pton(is_v6 ? AF_INET6 : AF_INET, buffer_text(&copy), address->bytes) != 1)
		return false;
	address->family = is_v6 ? ADDRESS_V6 : ADDRESS_V4;
	return true;
}

void address_format(struct buffer *out, const struct address *address)
{
	char text[INET6_ADDRSTRLEN];

	if (address->family == ADDRESS_V6) {
		buffer_add_text(out, inet_ntop(AF_INET6, address->bytes, text, sizeof text));
		return;
	}
	/* Every audit record has an address, and inet_ntop() would use the slower sprintf(). */
	for (size_t i = 0; address->family == ADDRESS_V4 && i < 4; i++) {
		buffer_add_text(out, i ? "." : "");
		buffer_add_decimal(out, address->bytes[i]);
	}
}

bool address_equal(const struct address *a, const struct address *b)
{
	return a->family == b->family && memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

struct address address_unmap(const struct address *address)
{
	const uint8_t *inner = address->bytes + 12;

	if (!network_contains(&mapped, address))
		return *address;
	return (struct address){ADDRESS_V4, {inner[0], inner[1], inner[2], inner[3]}};
}

bool address_is_public(const struct address *address)
{
	return address_is_unicast(address) && !is_among(special, COUNT_OF(special), address) &&
	       (address->family == ADDRESS_V4 || network_contains(&global_v6, address));
}

bool address_is_loopback(const struct address *address)
{
	static const struct network loopback[] = {V4(127, 0, 0, 0, 8), {{ADDRESS_V6, {[15] = 1}}, 128}};
	struct address plain = address_unmap(address);

	return is_among(loopback, COUNT_OF(loopback), &plain);
}

bool address_is_unspecified(const struct address *address)
{
	struct address plain = address_unmap(address);

	return plain.family != ADDRESS_NONE &&
	       address_equal(&plain, &(struct address){.family = plain.family});
}

bool address_is_unicast(const struct address *address)
{
	struct address plain = address_unmap(address);

	return plain.family != ADDRESS_NONE && !is_among(not_unicast, COUNT_OF(not_unicast), &plain);
}

struct network network_around(const struct address *address, uint8_t prefix)
{
	struct network network = {{.family = address->family}, prefix};
	size_t whole = size_min(prefix / 8, sizeof address->bytes);

	memcpy(network.address.bytes, address->bytes, whole);
	if (whole < sizeof address->bytes)
		network.address.bytes[whole] = (uint8_t)(address->bytes[whole] & 0xff00 >> prefix % 8);
	return network;
}

bool network_parse(struct slice text, struct network *network)
{
	struct slice first;
	struct address address;
	bool has_prefix = slice_cut(&text, '/', &first);

	if (!address_parse(first, &address))
		return false;
	uint64_t prefix = address.family == ADDRESS_V4 ? 32 : 128;
	if (has_prefix && !number_parse(text, prefix, &prefix))
		return false;
	*network = network_around(&address, (uint8_t)prefix);
	return address_equal(&network->address, &address);
}

bool network_contains(const struct network *network, const struct address *address)
{
	struct network around = network_around(address, network->prefix);

	return address_equal(&around.address, &network->address);
}

bool authority_split(struct slice text, struct slice *host, uint16_t *port)
{
	size_t length = slice_starts_with(text, SLICE("[")) ? slice_find(text, SLICE("]")) + 1
	                                                    : slice_find(text, SLICE(":"));
	struct slice rest = slice_skip(text, length);
	uint64_t number = 0;

	*host = slice_head(text, length);
	*port = 0;
	if (rest.length == 0)
		return true;
	if (!slice_take_prefix(&rest, SLICE(":")) || !number_parse(rest, UINT16_MAX, &number))
		return false;
	*port = (uint16_t)number;
	return number > 0;
}

bool address_parse_literal(struct slice text, struct address *address)
{
	bool bracketed = slice_ends_with(text, SLICE("]")) && slice_take_prefix(&text, SLICE("["));

	text.length -= bracketed;
	return bracketed == slice_has(text, ':') && address_parse(text, address);
}

bool endpoint_parse(struct slice text, struct endpoint *endpoint)
{
	struct slice host;

	memset(endpoint, 0, sizeof *endpoint);
	if (address_parse(text, &endpoint->address))
		return true;
	return authority_split(text, &host, &endpoint->port) &&
	       address_parse_literal(host, &endpoint->address);
}

void endpoint_format(struct buffer *out, const struct endpoint *endpoint)
{
	bool is_v6 = endpoint->address.family == ADDRESS_V6;

	buffer_add_text(out, is_v6 ? "[" : "");
	address_format(out, &endpoint->address);
	buffer_add_text(out, is_v6 ? "]" : "");
	if (endpoint->port) {
		buffer_add_byte(out, ':');
		buffer_add_decimal(out, endpoint->port);
	}
}
