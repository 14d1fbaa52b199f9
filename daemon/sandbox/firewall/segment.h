/* Describes a bridge or a tap, its guests, and the listeners that each may reach. No I/O. */
#pragma once

#include "policy/policy.h"

enum {
	SEGMENT_NAME_MAX = 15, /* an interface's name: IFNAMSIZ without the NUL */
};

enum segment_kind {
	SEGMENT_BRIDGE,
	SEGMENT_TAP
};

struct guest {
	struct slice port; /* the bridge's port, or the tap itself */
	struct address address;
	const struct sandbox *sandbox;
};

/* An interface of the host, and the guests that may use it. The zero segment has no guests. */
struct segment {
	enum segment_kind kind;
	bool isolates; /* also cuts unlisted ports off from each other, which needs NFT_BRIDGE_META */
	struct slice name;
	struct guest *guests;
	size_t guest_count;
};

/* This and segment_add_guest() validate all text that goes into the rules. Both borrow the text. */
MUST_USE bool segment_name(struct segment *segment, enum segment_kind kind, struct slice name,
                           struct error *error);

/* `text` is an address or a sandbox's name, after "PORT=" on a bridge. */
MUST_USE bool segment_add_guest(struct segment *segment, const struct policy *policy,
                                struct slice text, struct error *error);

void segment_release(struct segment *segment);

/* Returns the listener that a guest's traffic is redirected to: its own, or else a shared one. */
const struct listener_spec *guest_listener(const struct guest *guest, enum listener_kind kind);

/* Whether the listener is the guest's own or shared, and on an address that it can reach. */
bool guest_may_use(const struct guest *guest, const struct listener_spec *listener);
