#include "daemon/helpers/syncer.h"

#include "base/os/file.h"
#include "daemon/io/channel.h"
#include "daemon/ipc/confine.h"
#include "daemon/ipc/messages.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	REST_MILLISECONDS = 250
};

/*
 * If a full disk takes only part of the line, that part is removed. Otherwise the next seal would
 * be joined to it.
 */
static bool append_line(int fd, struct slice line)
{
	off_t size = lseek(fd, 0, SEEK_END);

	if (size >= 0 && file_write_all(fd, line))
		return true;
	int cause = errno;
	if (size >= 0 && ftruncate(fd, size) == 0)
		errno = cause;
	return false;
}

/* Sleeps briefly. Returns false if the keeper has gone meanwhile. */
static bool rest(void)
{
	struct pollfd keeper = {.fd = CHILD_CHANNEL_FD, .events = POLLRDHUP};

	return poll(&keeper, 1, REST_MILLISECONDS) <= 0;
}

/*
 * On a full disk this waits for room, and returns false if the keeper goes first. Skipping the seal
 * could leave a file without its last seal while the next file is sealed, which looks like
 * tampering.
 */
static bool deliver(const struct packet *seal, bool *failing)
{
	int log = seal->fds[0], seals = seal->fds[1];
	bool has_keeper = true;

	while (fdatasync(log) < 0 || !append_line(seals, seal->body) || fdatasync(seals) < 0) {
		bool is_full = errno == ENOSPC || errno == EDQUOT;

		if (!*failing)
			notice("cannot seal the audit log: %s", strerror(errno));
		*failing = true;
		if (!is_full)
			return true;
		if (!has_keeper)
			return false;
		has_keeper = rest();
	}
	*failing = false;
	return true;
}

int syncer_main(void)
{
	char storage[CHANNEL_BODY_MAX];
	struct packet packet;
	struct error error;
	bool failing = false;

	child_settle("keymoat-syncer");
	signal(SIGXFSZ, SIG_IGN);
	if (!confine(CONFINE_SYNCER, &error)) {
		notice("the syncer cannot start: %s", error.text);
		return EXIT_FAILURE;
	}
	while (packet_receive(CHILD_CHANNEL_FD, &storage, &packet)) {
		if (packet.type != TO_SYNCER_SEAL || packet.fd_count != 2)
			return EXIT_FAILURE;
		if (!deliver(&packet, &failing))
			return EXIT_FAILURE;
		packet_close_fds(&packet);
	}
	return errno == EPIPE ? EXIT_SUCCESS : EXIT_FAILURE;
}
