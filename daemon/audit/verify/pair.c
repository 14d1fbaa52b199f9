#include "daemon/audit/verify/pair.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "daemon/audit/read/entry.h"
#include "daemon/audit/seal.h"
#include "daemon/audit/verify/walk.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>

enum {
	LINES_PER_PROGRESS = 4096
};

struct pair {
	struct verification *verification;
	const char *name;
	bool is_open; /* its writer is alive */
	struct walk walk;
	enum walk_step step;
	bool has_hole; /* the breaking line has NUL bytes, as after a power cut */
	struct audit_entry header;
	struct audit_lines seals;
	bool has_bad_seal;
	struct audit_seal newest;       /* the newest seal with a valid signature */
	struct audit_position verified; /* how far the log agrees with the valid seals */
	uint64_t rewritten;             /* the line at which a seal first disagrees with the chain */
};

static void pair_release(struct pair *pair)
{
	walk_release(&pair->walk);
	audit_entry_release(&pair->header);
	audit_lines_release(&pair->seals);
}

static void walk_to(struct pair *pair, uint64_t lines)
{
	const struct audit_position *position = &pair->walk.chain.position;
	const struct verification *verification = pair->verification;
	struct slice line;

	while (pair->step == WALK_FITS && position->lines < lines) {
		pair->step = walk_next(&pair->walk, &line);
		if (pair->step == WALK_BREAKS)
			pair->has_hole = slice_has(line, '\0');
		else if (pair->step == WALK_FITS && position->lines == 1 &&
		         !audit_entry_parse(&pair->header, line))
			audit_entry_release(&pair->header);
		if (position->lines % LINES_PER_PROGRESS == 1)
			verification->job->on_progress(verification->job->context,
			                               verification->bytes_done + position->bytes,
			                               verification->bytes_total);
	}
}

static bool is_renamed(const struct pair *pair)
{
	return pair->header.file.length && !slice_equal(pair->header.file, slice_of(pair->name));
}

/* Returns what is wrong with the seal, or NULL. */
static const char *judge_seal(const struct pair *pair, struct slice line, struct audit_seal *seal)
{
	if (!audit_seal_parse(seal, line))
		return "this seal is damaged";
	if (!audit_seal_is_signed(seal, pair->verification->job->public_key))
		return "this seal was changed, or was not signed with this key";
	if (!slice_equal(slice_of(seal->file),
	                 is_renamed(pair) ? pair->header.file : slice_of(pair->name)))
		return "this seal belongs to another file";
	if (seal->position.lines < pair->newest.position.lines || (pair->newest.last && !seal->last))
		return "this seal is out of order";
	return NULL;
}

static void apply_seal(struct pair *pair, const struct audit_seal *seal)
{
	const struct audit_position *position = &pair->walk.chain.position;

	pair->newest = *seal;
	if (pair->rewritten)
		return;
	walk_to(pair, seal->position.lines);
	if (position->lines < seal->position.lines)
		return;
	if (position->bytes == seal->position.bytes &&
	    memcmp(position->chain, seal->position.chain, sizeof position->chain) == 0)
		pair->verified = *position;
	else
		pair->rewritten = position->lines;
}

static void apply_seals(struct pair *pair)
{
	struct audit_seal seal;
	uint64_t number = 1;

	for (struct slice line; audit_lines_next(&pair->seals, &line); number++) {
		const char *fault = judge_seal(pair, line, &seal);

		if (!fault)
			apply_seal(pair, &seal);
		else if (!pair->has_bad_seal)
			verification_report(pair->verification, VERIFY_BAD_SIGNATURE, pair->name,
			                    AUDIT_SEALS_ENDING, number, "%s", fault);
		pair->has_bad_seal |= fault != NULL;
	}
}

/* Returns false if there is no sign that the log was changed. */
static bool find_fault(struct pair *pair, enum verify_kind *kind, uint64_t *line,
                       struct buffer *message)
{
	const struct audit_position *sealed = &pair->newest.position;
	uint64_t fitted = pair->walk.chain.position.lines;
	bool seals_agree = pair->verified.lines == sealed->lines;

	*line = fitted + 1;
	if (pair->rewritten) {
		*kind = VERIFY_REWRITTEN;
		*line = pair->verified.lines + 1;
		buffer_format(message,
		              "the records from here to line %" PRIu64 " are not those that were sealed",
		              pair->rewritten);
	} else if (seals_agree && pair->newest.last && pair->walk.lines.limit > sealed->bytes) {
		*kind = VERIFY_INSERTED;
		*line = sealed->lines + 1;
		buffer_add_text(message, "this was added after the file was closed");
	} else if (pair->step == WALK_BREAKS && !(seals_agree && pair->has_hole)) {
		*kind = walk_explain(&pair->walk, sealed, message);
	} else if (!seals_agree) {
		*kind = VERIFY_CUT;
		buffer_format(message, "the file ends here, but %" PRIu64 " lines were sealed",
		              sealed->lines);
	}
	return buffer_length(message) > 0;
}

static uint64_t records_in(uint64_t lines)
{
	return lines ? lines - 1 : 0;
}

static void note_tail(struct pair *pair)
{
	struct verification *verification = pair->verification;
	uint64_t count = records_in(pair->walk.chain.position.lines) - records_in(pair->verified.lines);

	verification->totals.unsealed += count;
	verification->totals.open_files += pair->is_open;
	if (pair->newest.last || pair->is_open || pair->has_bad_seal)
		return;
	table_put(&verification->unclosed, arena_copy(&verification->arena, slice_of(pair->name)),
	          verification);
	verification_report(verification, VERIFY_UNSEALED, pair->name, AUDIT_LOG_ENDING,
	                    pair->verified.lines + 1,
	                    "the file was never closed, as after a crash or in a copy of a live one; "
	                    "nothing vouches for %" PRIu64 " record%s from here on",
	                    count, count == 1 ? "" : "s");
}

static void check_neighbours(struct pair *pair)
{
	SCOPED(memory_release) char *named_by = memory_format("%s" AUDIT_LOG_ENDING, pair->name);
	SCOPED(memory_release) char *continued = slice_duplicate(pair->header.continues);

	verification_expect(pair->verification, pair->header.previous, named_by);
	verification_expect(pair->verification, pair->header.continues, named_by);
	for (size_t i = 0; i < pair->header.earlier.count; i++)
		verification_expect(pair->verification, pair->header.earlier.items[i], named_by);
	/* A file gets its last seal before any record in its successor is sealed. */
	if (records_in(pair->verified.lines) &&
	    table_get(&pair->verification->unclosed, pair->header.continues))
		verification_report(pair->verification, VERIFY_CUT, continued, AUDIT_SEALS_ENDING, 0,
		                    "its last seal is gone, though %s goes on from there", named_by);
}

static void conclude(struct pair *pair, bool has_seals)
{
	SCOPED(buffer_release) struct buffer message = buffer_growing(SIZE_MAX);
	struct verification *verification = pair->verification;
	enum verify_kind kind = VERIFY_EDITED;
	uint64_t line;

	verification->totals.files++;
	verification->totals.sealed += records_in(pair->verified.lines);
	if (is_renamed(pair))
		verification_report(verification, VERIFY_RENAMED, pair->name, AUDIT_LOG_ENDING, 1,
		                    "this file was written as %.*s", SLICE_ARGS(pair->header.file));
	/* The seals file is created before the log's header is written. */
	if (!has_seals && pair->walk.lines.limit) {
		verification_report(verification, VERIFY_MISSING, pair->name, AUDIT_SEALS_ENDING, 0,
		                    "the file is gone, so nothing vouches for its log");
		pair->has_bad_seal = true;
	}
	if (find_fault(pair, &kind, &line, &message))
		verification_report(verification, kind, pair->name, AUDIT_LOG_ENDING, line, "%s",
		                    buffer_text(&message));
	else
		note_tail(pair);
	check_neighbours(pair);
}

/* A writer locks its file before the first byte, so do not call this for an empty file. */
static bool is_locked(const char *path)
{
	SCOPED(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;
}

static bool was_read(const struct audit_lines *lines, struct error *error)
{
	errno = lines->failure;
	return !errno || error_set_errno(error, "cannot read %s", lines->path);
}

/*
 * Retention deletes a log before its seals. So a log that still exists must have seals, even if
 * dropped.json covers its name.
 */
static bool is_dropped(struct verification *verification, const char *name)
{
	return !verification_finds(verification, name, AUDIT_LOG_ENDING, NULL) &&
	       verification_was_dropped(verification, name);
}

bool pair_verify(struct verification *verification, const char *name, struct error *error)
{
	const char *folder = verification->job->folder;
	SCOPED(memory_release) char *log = memory_format("%s/%s" AUDIT_LOG_ENDING, folder, name);
	SCOPED(memory_release) char *seals = memory_format("%s/%s" AUDIT_SEALS_ENDING, folder, name);
	SCOPED(pair_release)
	struct pair pair = {verification, name, .walk = walk_start(log, 0),
	                    .seals = audit_lines_of(seals, 0)};
	uint64_t *size = &pair.walk.lines.limit;

	if (!verification_finds(verification, name, AUDIT_LOG_ENDING, size)) {
		verification_expect(verification, slice_of(name), strrchr(seals, '/') + 1);
		return true;
	}
	/* Take the size of the seals before that of the log, so that no seal covers unread lines. */
	pair.is_open = *size && is_locked(log);
	bool has_seals =
		verification_finds(verification, name, AUDIT_SEALS_ENDING, &pair.seals.limit) || !*size;
	verification_finds(verification, name, AUDIT_LOG_ENDING, size);

	walk_to(&pair, 1);
	if (!audit_header_is_readable(&pair.header, log, error))
		return false;
	apply_seals(&pair);
	if (!pair.rewritten)
		walk_to(&pair, UINT64_MAX);
	verification->bytes_done += *size;
	if (!was_read(&pair.walk.lines, error) || !was_read(&pair.seals, error))
		return false;
	if (!is_dropped(verification, name))
		conclude(&pair, has_seals);
	return true;
}
