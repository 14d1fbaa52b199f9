#include "daemon/ipc/tool_channels.h"

#include "base/os/file.h"

bool tool_channels_add(struct tool_channels *channels, struct slice name, int *fd)
{
	if (channels->count == COUNT_OF(channels->items) || name.length > TOOL_NAME_MAX)
		return false;

	struct tool_channel *channel = &channels->items[channels->count++];
	*channel = (struct tool_channel){.fd = fd_steal(fd)};
	slice_copy(channel->name, name);
	return true;
}

int tool_channels_find(const struct tool_channels *channels, struct slice name)
{
	for (size_t i = 0; i < channels->count; i++)
		if (slice_equal(name, slice_of(channels->items[i].name)))
			return channels->items[i].fd;
	return -1;
}

void tool_channels_close(struct tool_channels *channels)
{
	while (channels->count)
		fd_close(&channels->items[--channels->count].fd);
}
