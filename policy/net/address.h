/* IP addresses, and which of them are public. Nothing here touches the network. */
#pragma once

#include "base/buffer.h"

enum address_family {
	ADDRESS_NONE,
	ADDRESS_V4,
	ADDRESS_V6
};

/* It has no padding, and unused bytes are zero, so it can be compared and hashed as bytes. */
struct address {
	uint8_t family;
	uint8_t bytes[16]; /* IPv4 fills the first four */
};

struct network {
	struct address address;
	uint8_t prefix;
};

struct endpoint {
	struct address address;
	uint16_t port;
};

/* Room for the longest text of an endpoint, with its NUL. */
enum {
	ENDPOINT_TEXT_SIZE = sizeof "[ffff:ffff:ffff:ffff:ffff:ffff:255.255.255.255]:65535"
};

/* Parses dotted decimal, or IPv6 without brackets. Refuses octal, hex, short forms and zones. */
MUST_USE bool address_parse(struct slice text, struct address *address);

/* Parses an address as a URL writes it, with IPv6 in brackets. */
MUST_USE bool address_parse_literal(struct slice text, struct address *address);

/* Writes the canonical text (RFC 5952), without brackets. */
void address_format(struct buffer *out, const struct address *address);

bool address_equal(const struct address *a, const struct address *b);

/* Returns the IPv4 address inside ::ffff:0:0/96, or any other address unchanged. */
struct address address_unmap(const struct address *address);

/* Whether it is global unicast and embeds no IPv4 address (mapped, NAT64, 6to4 or Teredo). */
bool address_is_public(const struct address *address);

/* These three treat an IPv4-mapped address as the IPv4 address inside it. */
bool address_is_loopback(const struct address *address);
bool address_is_unspecified(const struct address *address);
bool address_is_unicast(const struct address *address);

/* Parses "10.1.0.0/16", or a single address. Fails if a bit is set beyond the prefix. */
MUST_USE bool network_parse(struct slice text, struct network *network);
bool network_contains(const struct network *network, const struct address *address);

/* Returns the network with this prefix length that contains the address. */
struct network network_around(const struct address *address, uint8_t prefix);

/* Splits "host[:port]" and checks only the port, which is 0 if there is none. */
MUST_USE bool authority_split(struct slice text, struct slice *host, uint16_t *port);

/* Parses "127.0.0.1:53" or "[::1]:53". If the text has no port, `port` is 0. */
MUST_USE bool endpoint_parse(struct slice text, struct endpoint *endpoint);
void endpoint_format(struct buffer *out, const struct endpoint *endpoint);
