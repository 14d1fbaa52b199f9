#include "daemon/keeper/audit/seal_sender.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "daemon/ipc/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

struct last_seal {
	struct link link;
	char *log, *seals; /* paths, so that this works when descriptors have run out */
	char *line;
};

static void last_seal_free(struct last_seal *seal)
{
	list_remove(&seal->link);
	free(seal->log);
	free(seal->seals);
	free(seal->line);
	free(seal);
}

/* Whether the file of seals ends with this seal, or has been deleted. */
static bool is_settled(const struct last_seal *seal)
{
	SCOPED(fd_close) int fd = open(seal->seals, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct slice line = slice_of(seal->line);

	if (fd < 0)
		return errno == ENOENT;

	SCOPED(buffer_release) struct buffer end = buffer_growing(2 * line.length);
	return lseek(fd, -(off_t)line.length, SEEK_END) >= 0 && file_read_all(fd, &end) &&
	       slice_equal(buffer_slice(&end), line);
}

static void forget_settled(struct seal_sender *sender)
{
	LIST_EACH (seal, struct last_seal, link, &sender->last_seals)
		if (is_settled(seal))
			last_seal_free(seal);
}

static void send_line(struct seal_sender *sender, struct slice line, int log, int seals)
{
	channel_send(&sender->syncer.channel, &(struct packet){TO_SYNCER_SEAL, line, {log, seals}, 2});
}

static bool send_again(struct seal_sender *sender, const struct last_seal *seal,
                       struct error *error)
{
	const int flags = O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK;
	SCOPED(fd_close) int log = open(seal->log, flags);
	SCOPED(fd_close) int seals = log < 0 ? -1 : open(seal->seals, flags);

	/* A file that can never be opened must not stop all sealing. */
	if (seals < 0)
		return (errno != EMFILE && errno != ENFILE) ||
		       error_set_errno(error, "cannot open %s", seal->seals);
	send_line(sender, slice_of(seal->line), log, seals);
	return true;
}

static void on_syncer_ended(struct channel *channel, bool broken)
{
	(void)broken;
	notice("the syncer died; the next seal starts another");
	child_kill(CONTAINER_OF(channel, struct child, channel));
}

static bool start_syncer(struct seal_sender *sender, struct error *error)
{
	static const struct channel_owner owner = {.ended = on_syncer_ended};

	if (!child_ensure(&sender->syncer, ROLE_SYNCER, &owner, error))
		return false;
	LIST_EACH (seal, struct last_seal, link, &sender->last_seals) {
		if (!is_settled(seal) && !send_again(sender, seal, error)) {
			child_kill(&sender->syncer);
			return false;
		}
	}
	return true;
}

static void keep(struct seal_sender *sender, const char *folder, const char *name,
                 struct slice line)
{
	struct last_seal *seal = NEW(struct last_seal);

	forget_settled(sender);
	seal->log = memory_format("%s/%s" AUDIT_LOG_ENDING, folder, name);
	seal->seals = memory_format("%s/%s" AUDIT_SEALS_ENDING, folder, name);
	seal->line = slice_duplicate(line);
	list_append(&sender->last_seals, &seal->link);
}

void seal_sender_send(struct seal_sender *sender, const char *folder, const struct audit_file *file,
                      struct slice line, bool last)
{
	struct error error;

	if (!sender->syncer.pid && !start_syncer(sender, &error))
		notice("cannot seal the audit log: %s", error.text);
	/* While the disk is slow and messages queue up, only last seals are sent. */
	else if (last || !sender->syncer.channel.queue.first)
		send_line(sender, line, file->log_fd, file->seals_fd);
	if (last)
		keep(sender, folder, file->name, line);
}

void seal_sender_close(struct seal_sender *sender)
{
	child_finish(&sender->syncer, 30 * SECOND);
	LIST_EACH (seal, struct last_seal, link, &sender->last_seals)
		last_seal_free(seal);
}
