#include "daemon/sandbox/run/jail_command.h"

#include "base/os/file.h"
#include "base/os/launch.h"
#include "daemon/io/channel.h"
#include "daemon/sandbox/run/init.h"
#include "daemon/sandbox/run/jail.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

int jail_command_export(struct slice environment, const char *const *words, struct error *error)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(SIZE_MAX / 2);

	buffer_add(&text, environment);
	buffer_add_byte(&text, '\0');
	for (; *words; words++)
		buffer_add(&text, slice_make(*words, strlen(*words) + 1));

	int fd = file_from_bytes(buffer_slice(&text));
	if (fd < 0)
		error_write_errno(error, "cannot pass the command to the sandbox");
	return fd;
}

bool jail_command_run(struct layout *layout, const struct jail_command *command,
                      struct error *error)
{
	SCOPED(fd_close) int errors = file_from_bytes(SLICE(""));
	SCOPED(fd_close) int words = jail_command_export(command->environment, command->words, error);
	const struct packet start = {
		TO_INIT_START, {0}, {command->input, command->output, errors, words}, 4};
	struct jail jail = JAIL_NONE;

	if (words < 0 || !jail_open(&jail, layout, &(struct cgroup){0}, error))
		return false;

	bool has_started = packet_send(jail.channel, &start) ||
	                   error_set_errno(error, "cannot start the command in its sandbox");
	bool has_ended =
		has_started && (TEMP_FAILURE_RETRY(poll(&(struct pollfd){jail.channel, POLLRDHUP, 0}, 1,
	                                            (int)command->timeout)) > 0 ||
	                    error_set(error, "the command took too long"));
	int status = jail_close(&jail);
	return has_ended && (status == 0 || launch_explain(errors, status, error));
}
