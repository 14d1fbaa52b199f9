/*
 * The destination of a call: its origin, method and path. A verdict depends on nothing else in it.
 */
#pragma once

#include "policy/net/host.h"
#include "policy/net/protocol.h"

struct origin {
	enum scheme scheme;
	struct host host;
	uint16_t port;
};

/* The slices are borrowed. For a tunnel, they are empty. */
struct target {
	struct origin origin;
	struct slice method;
	struct slice override;       /* a method named in a header or the query; both must be allowed */
	struct slice path;           /* as it was sent, without the query; "*" for OPTIONS * */
	const struct intent *intent; /* what an inspector found in the call, or NULL until then */
};

/*
 * Splits "scheme://authority" from the front of a URL, and leaves the rest (empty, or starting
 * with / ? or #) in `*rest`. The port is the scheme's default unless one is given.
 */
MUST_USE bool origin_parse(struct slice url, struct origin *origin, struct slice *rest);

/* Writes host[:port], and omits the scheme's default port. */
void origin_format_authority(struct buffer *out, const struct origin *origin);

/*
 * Writes the narrowest rule that allows this target. If the method is empty, as for a CONNECT, the
 * rule is only the origin. An HTTPS rule is written without its scheme. Writes nothing if every
 * possible rule would allow more, as for an ambiguous path or a method that no rule can name.
 */
void target_format_rule(struct buffer *out, const struct target *target);

/* The same, but the rule allows the target's method on every path. `out` must be empty. */
void target_format_host_rule(struct buffer *out, const struct target *target);
