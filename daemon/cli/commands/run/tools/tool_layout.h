/* What a tool sees of the files of the run that uses it. */
#pragma once

#include "daemon/cli/commands/run/run_state.h"

/*
 * Adds the program and, if the tool asks for it, the project to the tool's `layout`. Whatever is
 * masked or read-only for `parent` is the same for the tool, which acts on that sandbox's word.
 */
MUST_USE bool tool_layout_extend(struct layout *layout, const struct run *parent,
                                 const struct tool_spec *tool, const char *program,
                                 struct error *error);
