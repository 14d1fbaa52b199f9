/*
 * The overlay: the sandbox, rules, secrets and services that the flags of `keymoat run` add to the
 * file. A policy with an overlay is private: it has one worker, no listeners, and only that
 * sandbox's secrets.
 */
#pragma once

#include "base/buffer.h"
#include "policy/file/document.h"
#include "policy/sandboxes/setting.h"

enum overlay_kind {
	OVERLAY_SANDBOX,     /* a sandbox in the file; an overlay starts with this or the next kind */
	OVERLAY_NEW_SANDBOX, /* a sandbox that must not be in the file */
	OVERLAY_ALLOW,
	OVERLAY_SECRET,
	OVERLAY_USE,
	OVERLAY_QUIET,
	OVERLAY_KEPT,         /* an allow rule that the user has kept for the project */
	OVERLAY_PROJECT_PATH, /* see overlay_add_project() */
	OVERLAY_PROJECT_TEXT,
	OVERLAY_OFFER,   /* see offer_add() */
	OVERLAY_SETTING, /* an option; see overlay_add_setting() */
	OVERLAY_DEFAULT, /* a setting that every other value of it overrides or adds to */
};

/* Adds one item to the bytes that become `overlay` in a `struct policy_input`. */
void overlay_add(struct buffer *overlay, enum overlay_kind kind, struct slice value);

/* `kind` is OVERLAY_SETTING or OVERLAY_DEFAULT. A switch's value is "true" or "false". */
void overlay_add_setting(struct buffer *overlay, enum overlay_kind kind, enum setting_id setting,
                         const char *value);

/* Adds a project's file. `path` is absolute, and nothing is read from it. */
void overlay_add_project(struct buffer *overlay, const char *path, struct slice text);

/* Returns the items of one kind as a list of nodes, whose line number is 0. */
const struct node *overlay_list(struct slice overlay, enum overlay_kind kind, struct arena *arena);
