/*
 * What the command line of `run` lays over the file: one sandbox, and additions to it. A policy
 * with an overlay is private: it has one worker, no listeners, and only that sandbox's secrets.
 */
#pragma once

#include "base/buffer.h"
#include "policy/file/document.h"

enum overlay_kind {
	OVERLAY_SANDBOX,     /* of the file. An overlay starts with this or the next. */
	OVERLAY_NEW_SANDBOX, /* that the file must not have */
	OVERLAY_ALLOW,
	OVERLAY_SECRET,
	OVERLAY_USE,
};

/* Adds one item to the bytes that become `overlay` in a `struct policy_input`. */
void overlay_add(struct buffer *overlay, enum overlay_kind kind, struct slice value);

/* Returns the items of one kind as a list of nodes, whose line number is 0. */
const struct node *overlay_list(struct slice overlay, enum overlay_kind kind, struct arena *arena);
