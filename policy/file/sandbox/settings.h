/* Reads the keys and options that policy/sandboxes/setting.h lists. */
#pragma once

#include "policy/file/sandbox/extends.h"

#define SETTINGS_KEY(id, name, ...) {name, read_setting},

MUST_USE bool settings_read(struct loader *loader, const struct node *value, enum setting_id id,
                            struct sandbox_builder *builder);

/* Reads the setting that `loader->key` names. `into` is a builder. */
value_reader read_setting;

/* Adds the settings of the overlay: the options, and the command's defaults. */
MUST_USE bool settings_read_overlay(struct loader *loader, struct sandbox_builder *builder);
