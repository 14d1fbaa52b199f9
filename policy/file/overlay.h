/*
 * The overlay: the sandbox, rules, secrets and services that the flags of `keymoat run` add to the
 * file. A policy with an overlay is private: it has one worker, no listeners, and only that
 * sandbox's secrets.
 */
#pragma once

#include "base/buffer.h"
#include "policy/file/document.h"

enum overlay_kind {
	OVERLAY_SANDBOX,     /* a sandbox in the file; an overlay starts with this or the next kind */
	OVERLAY_NEW_SANDBOX, /* a sandbox that must not be in the file */
	OVERLAY_ALLOW,
	OVERLAY_SECRET,
	OVERLAY_USE,
};

/* Adds one item to the bytes that become `overlay` in a `struct policy_input`. */
void overlay_add(struct buffer *overlay, enum overlay_kind kind, struct slice value);

/* Returns the items of one kind as a list of nodes, whose line number is 0. */
const struct node *overlay_list(struct slice overlay, enum overlay_kind kind, struct arena *arena);
