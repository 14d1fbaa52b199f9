/* What a call asks for: all that a verdict may rest on. */
#pragma once

#include "policy/net/host.h"
#include "policy/net/protocol.h"

struct origin {
	enum scheme scheme;
	struct host host;
	uint16_t port;
};

/* The slices are borrowed, and empty for tls:// and tcp://. */
struct target {
	struct origin origin;
	struct slice method;
	struct slice override;       /* what a header or the query names; both methods must pass */
	struct slice path;           /* as it was sent, without the query; "*" for OPTIONS * */
	const struct intent *intent; /* what it does, once an inspector has read that; else NULL */
};

/*
 * Splits "scheme://authority" from the front of a URL, and leaves the rest (empty, or starting
 * with / ? or #) in `*rest`. The port is the scheme's default unless one is given.
 */
MUST_USE bool origin_parse(struct slice url, struct origin *origin, struct slice *rest);

/* host[:port], without the scheme's default port. */
void origin_format_authority(struct buffer *out, const struct origin *origin);

/*
 * Writes the narrowest rule that allows this target. With an empty method, as for a CONNECT, that
 * is the origin alone. An HTTPS rule is written without its scheme. It writes nothing where every
 * rule would allow more: for an ambiguous path, or a method that no rule can name.
 */
void target_format_rule(struct buffer *out, const struct target *target);
