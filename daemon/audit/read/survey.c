#include "daemon/audit/read/survey.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "daemon/audit/seal.h"
#include "daemon/audit/write/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

/* A file system's clock can be coarse, or can belong to another machine. */
#define CLOCK_SLACK MINUTE

/* A modification time before the date in the file's name was set by a copy, and is ignored. */
static bool was_last_written_before(const char *path, int64_t since)
{
	char date[AUDIT_DATE_SIZE];
	struct stat status;

	if (stat(path, &status) < 0 || status.st_mtime < 0 ||
	    status.st_mtime >= (since - CLOCK_SLACK) / SECOND)
		return false;
	audit_file_date(&date, status.st_mtime + CLOCK_SLACK / SECOND);
	return strcmp(strrchr(path, '/') + 1, date) < 0;
}

/*
 * A writer locks its file before the first byte. Do not lock an empty file, or the writer's lock
 * could fail.
 */
static bool is_finished(const char *path)
{
	SCOPED(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;

	return fd >= 0 && fstat(fd, &status) == 0 && status.st_size > 0 &&
	       flock(fd, LOCK_SH | LOCK_NB) == 0;
}

/* Reads the first seal that starts at or after `offset`. */
static bool read_seal(struct audit_lines *lines, uint64_t offset, struct audit_seal *seal)
{
	struct slice line;

	lines->offset = offset ? offset - 1 : 0;
	return (!offset || audit_lines_next(lines, &line)) && audit_lines_next(lines, &line) &&
	       audit_seal_parse(seal, line);
}

/*
 * A record can be written long after its time, so records are not sorted and cannot be bisected.
 * Seals are sorted, and no record is newer than a seal that covers it.
 */
static struct audit_position find_sealed_before(const char *log, int64_t since)
{
	int stem = (int)(strlen(log) - strlen(AUDIT_LOG_ENDING));
	SCOPED(memory_release) char *path = memory_format("%.*s" AUDIT_SEALS_ENDING, stem, log);
	SCOPED(audit_lines_release) struct audit_lines lines = audit_lines_of(path, 0);
	struct audit_position found = {0};
	struct audit_seal seal;
	struct stat status;

	lines.limit = stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
	for (uint64_t low = 0, high = lines.limit; low < high;) {
		uint64_t middle = low + (high - low) / 2;

		if (read_seal(&lines, middle, &seal) && seal.wall < since) {
			found = seal.position;
			low = lines.offset;
		} else {
			high = middle;
		}
	}
	return found;
}

static void leave_out_old_lines(struct audit_part *part, struct audit_lines *lines, int64_t since)
{
	struct audit_position sealed = find_sealed_before(part->path, since);
	struct slice rest;

	/* A seal that does not match its file is ignored here. `audit verify` reports it. */
	lines->offset = sealed.bytes - 1;
	if (sealed.bytes > part->header_size && sealed.bytes <= part->size &&
	    audit_lines_next(lines, &rest) && lines->offset == sealed.bytes) {
		part->start = sealed.bytes;
		part->lines_before = sealed.lines;
	}
}

static enum audit_survey give_up(const char *path, int failure, struct error *error)
{
	if (!failure || failure == ENOENT)
		return AUDIT_SURVEY_UNREADY;
	errno = failure;
	error_write_errno(error, "cannot read %s", path);
	return AUDIT_SURVEY_FAILED;
}

enum audit_survey audit_survey(struct audit_part *part, int64_t since, bool follow,
                               struct audit_entry *header, struct error *error)
{
	SCOPED(audit_lines_release) struct audit_lines lines = audit_lines_of(part->path, 0);
	struct stat status;
	struct slice line;

	/* If `since` is in the future, the clock may be wrong, so no file is skipped. */
	since = since > clock_wall() ? 0 : since;
	if (since && (!follow || is_finished(part->path)) && was_last_written_before(part->path, since))
		return AUDIT_SURVEY_OLD;
	if (stat(part->path, &status) < 0)
		return give_up(part->path, errno, error);
	part->size = lines.limit = S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
	if (!audit_lines_next(&lines, &line))
		return give_up(part->path, lines.failure, error);
	part->header_size = lines.offset;
	if (!audit_entry_parse(header, line) || header->type != AUDIT_LINE_HEADER)
		audit_entry_release(header);
	if (!audit_header_is_readable(header, part->path, error))
		return AUDIT_SURVEY_FAILED;
	if (since)
		leave_out_old_lines(part, &lines, since);
	return AUDIT_SURVEY_USABLE;
}

int64_t audit_survey_first_call(const struct audit_part *part)
{
	SCOPED(audit_lines_release) struct audit_lines lines = audit_lines_of(part->path, part->size);
	SCOPED(audit_entry_release) struct audit_entry entry = {0};

	lines.offset = part->start;
	for (struct slice line; audit_lines_next(&lines, &line);)
		if (audit_entry_parse(&entry, line) && entry.wall)
			return entry.wall;
	return 0;
}
