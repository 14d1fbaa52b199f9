/*
 * What the command line of `run` lays over the file: one sandbox, and additions to it. A policy
 * with an overlay is private: it has one worker, no listeners, and only that sandbox's secrets.
 */
#pragma once

#include "base/buffer.h"

enum overlay_kind {
	OVERLAY_SANDBOX,     /* of the file. An overlay starts with this or the next. */
	OVERLAY_NEW_SANDBOX, /* that the file must not have */
	OVERLAY_ALLOW,
	OVERLAY_SECRET,
	OVERLAY_USE,
};

/* Adds one item to the bytes that become `overlay` in a `struct policy_input`. */
void overlay_add(struct buffer *overlay, enum overlay_kind kind, struct slice value);
