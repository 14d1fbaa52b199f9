#include "daemon/audit/write/sweep.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "daemon/audit/dropped.h"
#include "daemon/audit/write/file.h"

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* A log and its seals. Either file may be missing. */
struct pair {
	const char *name;
	uint64_t bytes;
	int64_t written; /* wall */
	bool has_log, is_empty, is_chosen;
};

struct survey {
	const char *path;
	DIR *folder;
	struct arena arena;
	struct pair *pairs;
	size_t count, capacity;
};

static void survey_release(struct survey *survey)
{
	if (survey->folder)
		closedir(survey->folder);
	arena_release(&survey->arena);
	free(survey->pairs);
}

static bool look_at(struct survey *survey, const char *name, const char *ending,
                    struct stat *status)
{
	SCOPED(memory_release) char *entry = memory_format("%s%s", name, ending);

	return fstatat(dirfd(survey->folder), entry, status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       S_ISREG(status->st_mode);
}

/* Adds a pair when `entry` is its log, or when `entry` is its seals and it has no log. */
static void add_pair(struct survey *survey, struct slice entry)
{
	struct slice name = slice_head(entry, entry.length - strlen(AUDIT_LOG_ENDING));
	bool is_log = slice_ends_with(entry, SLICE(AUDIT_LOG_ENDING));
	struct stat log, seals;

	static_assert(sizeof AUDIT_LOG_ENDING == sizeof AUDIT_SEALS_ENDING, "one length is cut");
	if ((!is_log && !slice_ends_with(entry, SLICE(AUDIT_SEALS_ENDING))) ||
	    !audit_file_is_name(name))
		return;

	struct pair pair = {.name = arena_copy(&survey->arena, name).data};
	pair.has_log = look_at(survey, pair.name, AUDIT_LOG_ENDING, &log);
	if (pair.has_log != is_log)
		return;
	bool has_seals = look_at(survey, pair.name, AUDIT_SEALS_ENDING, &seals);
	if (!pair.has_log && !has_seals)
		return;

	const struct timespec *written = pair.has_log ? &log.st_mtim : &seals.st_mtim;
	pair.written = written->tv_sec * SECOND + written->tv_nsec / 1000000;
	pair.bytes = (uint64_t)((pair.has_log ? log.st_size : 0) + (has_seals ? seals.st_size : 0));
	pair.is_empty = pair.has_log && log.st_size == 0;
	if (survey->count == survey->capacity) {
		survey->capacity = 2 * survey->capacity + 64;
		survey->pairs = memory_resize(survey->pairs, survey->capacity, sizeof pair);
	}
	survey->pairs[survey->count++] = pair;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct pair *)a)->name, ((const struct pair *)b)->name);
}

static int by_age(const void *a, const void *b)
{
	const struct pair *first = a, *second = b;

	if (first->written == second->written)
		return by_name(a, b);
	return first->written < second->written ? -1 : 1;
}

/*
 * A writer locks its file before the first byte. Do not lock an empty file, or the writer's lock
 * could fail.
 */
static bool is_finished(struct survey *survey, const struct pair *pair)
{
	if (!pair->has_log)
		return true;
	if (pair->is_empty)
		return pair->written < clock_wall() - MINUTE;

	const char *entry = arena_format(&survey->arena, "%s" AUDIT_LOG_ENDING, pair->name);
	SCOPED(fd_close)
	int fd = openat(dirfd(survey->folder), entry, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
	return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) == 0;
}

static void note_drop(struct sweep_result *result, const struct pair *pair)
{
	result->files -= pair->has_log;
	result->bytes -= pair->bytes;
	result->dropped_files += pair->has_log;
	result->dropped_bytes += pair->bytes;
}

/* Leaves a sixteenth of the limit free, because the writers add that much before the next sweep. */
static struct sweep_result choose(struct survey *survey, const struct retention_spec *limits,
                                  struct sweep_result result)
{
	uint64_t most = limits->drops_oldest ? limits->max_size - limits->max_size / 16 : UINT64_MAX;
	int64_t earliest = limits->keep ? clock_wall() - limits->keep : INT64_MIN;

	qsort(survey->pairs, survey->count, sizeof *survey->pairs, by_age);
	for (struct pair *pair = survey->pairs; pair < survey->pairs + survey->count; pair++) {
		pair->is_chosen =
			(result.bytes > most || pair->written < earliest) && is_finished(survey, pair);
		if (pair->is_chosen)
			note_drop(&result, pair);
	}
	qsort(survey->pairs, survey->count, sizeof *survey->pairs, by_name);
	return result;
}

static bool write_dropped_note(struct survey *survey, EVP_PKEY *seal_key, struct error *error)
{
	SCOPED(audit_dropped_release) struct audit_dropped earlier = {0};
	const char **spared = ARENA_NEW(&survey->arena, const char *, survey->count);
	struct audit_dropped dropped = {.through = "", .spared = spared};

	if (audit_dropped_load(&earlier, survey->path, seal_key))
		dropped.through = earlier.through;
	for (size_t i = 0; i < survey->count; i++)
		if (survey->pairs[i].is_chosen && strcmp(survey->pairs[i].name, dropped.through) > 0)
			dropped.through = survey->pairs[i].name;
	for (size_t i = 0; i < survey->count && strcmp(survey->pairs[i].name, dropped.through) <= 0;
	     i++)
		if (!survey->pairs[i].is_chosen && survey->pairs[i].has_log)
			spared[dropped.spared_count++] = survey->pairs[i].name;
	return audit_dropped_save(&dropped, survey->path, seal_key, error);
}

static bool delete_file(struct survey *survey, const char *name, const char *ending,
                        struct error *error)
{
	const char *entry = arena_format(&survey->arena, "%s%s", name, ending);

	return unlinkat(dirfd(survey->folder), entry, 0) == 0 || errno == ENOENT ||
	       error_set_errno(error, "cannot delete %s/%s", survey->path, entry);
}

static bool delete_chosen(struct survey *survey, struct sweep_result *result, struct error *error)
{
	bool all = true;

	for (struct pair *pair = survey->pairs; pair < survey->pairs + survey->count; pair++) {
		if (!pair->is_chosen)
			continue;
		if (delete_file(survey, pair->name, AUDIT_LOG_ENDING, error) &&
		    delete_file(survey, pair->name, AUDIT_SEALS_ENDING, error))
			note_drop(result, pair);
		else
			all = false;
	}
	return all;
}

bool audit_sweep(const char *folder, const struct retention_spec *limits, EVP_PKEY *seal_key,
                 struct sweep_result *result, struct error *error)
{
	SCOPED(survey_release) struct survey survey = {.path = folder, .folder = opendir(folder)};

	*result = (struct sweep_result){0};
	if (!survey.folder || (seal_key && flock(dirfd(survey.folder), LOCK_EX) < 0))
		return error_set_errno(error, "cannot read %s", folder);
	for (const struct dirent *entry; (entry = readdir(survey.folder));)
		add_pair(&survey, slice_of(entry->d_name));
	for (size_t i = 0; i < survey.count; i++) {
		result->files += survey.pairs[i].has_log;
		result->bytes += survey.pairs[i].bytes;
	}
	if (survey.count == 0)
		return true;

	struct sweep_result planned = choose(&survey, limits, *result);
	if (!seal_key)
		*result = planned;
	if (!seal_key || (planned.dropped_files == 0 && planned.dropped_bytes == 0))
		return true;
	return write_dropped_note(&survey, seal_key, error) && delete_chosen(&survey, result, error);
}
