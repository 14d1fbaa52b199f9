/* Parses and formats host names and addresses, for the configuration and for every protocol. */
#pragma once

#include "policy/net/address.h"

/* keymoat answers calls to this name itself. */
#define INTERNAL_HOST "keymoat.internal"

enum {
	HOST_LENGTH_MAX = 253
};

/* A name or an address in its canonical spelling. A zeroed host is empty. */
struct host {
	char text[HOST_LENGTH_MAX + 1]; /* lower case, NUL-ended, with no final dot or brackets */
	uint8_t length;
	struct address address; /* ADDRESS_NONE for a name */
};

/*
 * Parses a name, a dotted decimal address, or IPv6 in brackets. A name's labels have ASCII letters,
 * digits, hyphens and underscores, and the last label is not a number. One final dot is dropped.
 */
MUST_USE bool host_parse(struct slice text, struct host *host);

/* Like host_parse(), but also accepts IPv6 without brackets. It is for fields that hold no port. */
MUST_USE bool host_parse_bare(struct slice text, struct host *host);

/* Parses "host" or "host:port". With no port, `*port` is 0. An empty or zero port is an error. */
MUST_USE bool host_parse_authority(struct slice text, struct host *host, uint16_t *port);

void host_from_address(const struct address *address, struct host *host);

/* Writes what host_parse_authority() reads, leaving out a port of 0. */
void host_format_authority(struct buffer *out, const struct host *host, uint16_t port);

static inline struct slice host_slice(const struct host *host)
{
	return slice_make(host->text, host->length);
}

static inline bool host_is_address(const struct host *host)
{
	return host->address.family != ADDRESS_NONE;
}

static inline bool host_is_internal(const struct host *host)
{
	return slice_equal(host_slice(host), SLICE(INTERNAL_HOST));
}

static inline bool host_equal(const struct host *a, const struct host *b)
{
	return slice_equal(host_slice(a), host_slice(b));
}
