/* Recognises the files of a project that the host's tools run or obey without being asked to. */
#pragma once

#include "base/slice.h"

/*
 * Returns what would run the file, such as "direnv", or NULL. `path` is relative to the project.
 * With `is_link`, the name of a folder of such files counts too. Pure.
 */
const char *runnable_find_tool(struct slice path, bool is_link);
