/* Runs a short command on the host. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * Starts the command as launch_command() does, and returns whether it succeeded within `timeout`.
 * Whatever is then left of its process group is killed.
 */
bool host_command_run(const char *const *words, int output, int64_t timeout);
