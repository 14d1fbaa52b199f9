/*
 * The table of protocols that a rule or a URL can name. Code that treats protocols differently
 * reads a property from this table, so that a new protocol needs only a constant and a row here.
 */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#include <stdint.h>

/* A rule or URL that names no scheme gets the first. */
enum scheme {
	SCHEME_HTTPS,
	SCHEME_HTTP,
	SCHEME_TLS, /* TLS that keymoat does not decrypt */
	SCHEME_TCP,
	SCHEME_COUNT,
};

struct protocol {
	const char *scheme;
	uint16_t default_port; /* 0 if a rule or URL must give the port */
	/* keymoat judges the whole connection, and sees no HTTP request, method or path in it. */
	bool is_tunnel;
	/* The connection begins with a TLS handshake. */
	bool starts_with_tls;
	/*
	 * The client's bytes do not name the host. So a rule must name one exact host, which gets an
	 * address of its own in DNS answers (see alias.h).
	 */
	bool needs_alias;
};

static inline const struct protocol *protocol_of(enum scheme scheme)
{
	static const struct protocol protocols[SCHEME_COUNT] = {
		[SCHEME_HTTPS] = {"https", 443, .starts_with_tls = true},
		[SCHEME_HTTP] = {"http", .default_port = 80},
		[SCHEME_TLS] = {"tls", 443, .is_tunnel = true, .starts_with_tls = true},
		[SCHEME_TCP] = {"tcp", 0, .is_tunnel = true, .needs_alias = true},
	};

	return &protocols[scheme];
}

static inline const char *scheme_name(enum scheme scheme)
{
	return protocol_of(scheme)->scheme;
}

static inline uint16_t scheme_default_port(enum scheme scheme)
{
	return protocol_of(scheme)->default_port;
}

static inline bool scheme_is_tunnel(enum scheme scheme)
{
	return protocol_of(scheme)->is_tunnel;
}

/* Accepts the name in any letter case. */
MUST_USE bool scheme_parse(struct slice name, enum scheme *scheme);

/* Sets an error that lists the known schemes, and returns false. */
bool scheme_fail_unknown(struct error *error);

/* Sets an error such as "BEFORE a tls:// or tcp:// tunnel AFTER", and returns false. */
bool scheme_fail_tunnel(struct error *error, const char *before, const char *after);
