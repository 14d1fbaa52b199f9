#include "daemon/keeper/notify.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>

#define VARIABLE "NOTIFY_SOCKET"

void notifier_open(struct notifier *notifier)
{
	struct slice name = slice_of(getenv(VARIABLE));

	notifier->socket = name.length ? slice_duplicate(name) : NULL;
	unsetenv(VARIABLE);
}

void notifier_close(struct notifier *notifier)
{
	free(STEAL(notifier->socket));
}

static bool send_to(const char *name, const char *message)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	size_t length = strlen(name);

	if ((name[0] != '/' && name[0] != '@') || length >= sizeof address.sun_path) {
		errno = EAFNOSUPPORT;
		return false;
	}
	memcpy(address.sun_path, name, length + 1);
	if (name[0] == '@')
		address.sun_path[0] = '\0';

	SCOPED(fd_close) int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	return fd >= 0 &&
	       sendto(fd, message, strlen(message), MSG_NOSIGNAL, (struct sockaddr *)&address,
	              (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length)) >= 0;
}

static void tell(const struct notifier *notifier, const char *message)
{
	if (notifier->socket && !send_to(notifier->socket, message))
		notice("cannot notify the service manager at %s: %s", notifier->socket, strerror(errno));
}

void notify_ready(const struct notifier *notifier)
{
	tell(notifier, "READY=1");
}

void notify_reloading(const struct notifier *notifier)
{
	SCOPED(memory_release)
	char *message =
		memory_format("RELOADING=1\nMONOTONIC_USEC=%" PRId64, clock_steady_microseconds());

	tell(notifier, message);
}

void notify_stopping(const struct notifier *notifier)
{
	tell(notifier, "STOPPING=1");
}
