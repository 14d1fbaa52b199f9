#include "daemon/audit/read/reader.h"
#include "base/os/clock.h"
#include "tests/unit/chance.h"
#include "tests/unit/daemon/audit/log.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>

/* This replaces a mark if the call has no end. */
enum {
	OPEN = 0
};

static struct audit_reader *reader;
static struct error error;

static void refresh(void)
{
	ck_assert_msg(audit_reader_refresh(reader, &error), "%s", error.text);
}

static void start_reading(bool follow)
{
	reader = audit_reader_new(".", (struct audit_reader_options){.follow = follow});
	refresh();
}

static void stop_reading(void)
{
	audit_reader_free(STEAL(reader));
}

static void expect_call(int64_t time, uint64_t mark)
{
	char storage[32];
	struct buffer expected = buffer_fixed(storage, sizeof storage);
	const struct audit_entry *call;

	clock_format(&expected, LOG_EPOCH + time);
	ck_assert_int_eq(audit_reader_next(reader, &call, &error), AUDIT_STEP_CALL);
	assert_slice(call->time, buffer_text(&expected));
	ck_assert(call->received == mark && (call->ended.length == 0) == (mark == OPEN));
}

static void expect_none(void)
{
	const struct audit_entry *call;

	ck_assert_int_eq(audit_reader_next(reader, &call, &error), AUDIT_STEP_NONE);
}

static void append(struct log *log, const char *text)
{
	log_commit(log);
	ck_assert(file_write_all(log->file.log_fd, slice_of(text)));
}

START_TEST(files_merge_in_the_order_that_calls_began)
{
	SCOPED(log_release) struct log one = log_create(NULL);
	SCOPED(log_release) struct log empty = log_create(NULL);
	SCOPED(log_release) struct log two = log_create(NULL);
	struct audit_id slow = log_begin(&one, 2);

	log_end(&one, log_begin(&one, 4), 40);
	log_begin(&one, 5);
	log_end(&one, slow, 20);
	log_end(&two, log_begin(&two, 1), 10);
	log_end(&two, log_begin(&two, 3), 30);
	log_end(&two, log_begin(&two, 6), 60);
	log_commit(&one);
	log_commit(&two);

	start_reading(false);
	for (int time = 1; time <= 6; time++)
		expect_call(time, time == 5 ? OPEN : 10 * (uint64_t)time);
	expect_none();
}
END_TEST

/* Closes the log's file, and switches to a file that continues it. */
static void rotate(struct log *log)
{
	struct log next = log_create(NULL);
	SCOPED(memory_release)
	char *header =
		memory_format("{\"type\":\"header\",\"version\":1,\"continues\":\"%s\"}\n", log->file.name);

	ck_assert_int_eq(ftruncate(next.file.log_fd, 0), 0);
	append(&next, header);
	log_commit(log);
	log_release(log);
	*log = next;
}

/* An end may be near, far, in another file or missing, and the memory limits vary. */
enum {
	CALLS = 600
};

/* Calls from 1 to CALLS at those times, in several files. `end_at` is past CALLS for no end. */
static void write_calls_of_all_lengths(struct audit_series *series, struct chance *chance,
                                       size_t end_at[CALLS + 1])
{
	SCOPED(log_release) struct log log = log_create(NULL);
	struct audit_id ids[CALLS + 1];

	for (size_t i = 1; i <= CALLS; i++) {
		ids[i] = log_begin(&log, (int64_t)i);
		end_at[i] = i + chance_below(chance, (size_t)1 << chance_below(chance, 11));
		for (size_t j = 1; j <= i; j++)
			if (end_at[j] == i)
				log_end(&log, ids[j], j);
		if (i % 100 == 0) {
			audit_series_add(series,
			                 (struct audit_part){.path = slice_duplicate(slice_of(log.path))});
			rotate(&log);
		}
	}
	audit_series_refresh(series);
}

/* In every other run, some calls may come late. */
START_TEST(an_end_is_found_however_far_off)
{
	SCOPED(audit_series_release) struct audit_series series = {0};
	SCOPED(audit_entry_release) struct audit_entry call = {0};
	struct chance chance = chance_seeded(_i);
	size_t end_at[CALLS + 1], scale = (size_t)_i / 2, late = 0;
	bool is_loose = _i % 2, has_come[CALLS + 1] = {0};

	write_calls_of_all_lengths(&series, &chance, end_at);

	struct audit_calls *calls = audit_calls_new(&series, false, SLICE("coder"));
	for (size_t i = 1; i <= CALLS; i++) {
		struct audit_read_limits room = {chance_below(&chance, (size_t)100 << 2 * scale),
		                                 chance_below(&chance, (size_t)1000 >> scale),
		                                 is_loose ? chance_below(&chance, 60) : 0};

		ck_assert_int_eq(audit_calls_next(calls, room, &call, &error), AUDIT_STEP_CALL);

		size_t number = (size_t)(call.wall - LOG_EPOCH);
		ck_assert(number <= CALLS && !has_come[number]);
		has_come[number] = true;
		late += number < i;
		ck_assert_uint_eq(call.received, end_at[number] <= CALLS ? number : OPEN);
	}
	ck_assert_int_eq(late > 0, is_loose);
	ck_assert_int_eq(audit_calls_next(calls, (struct audit_read_limits){0}, &call, &error),
	                 AUDIT_STEP_NONE);
	audit_calls_free(calls);
}
END_TEST

START_TEST(following_goes_on_across_rotation)
{
	SCOPED(log_release) struct log log = log_create(NULL);
	struct audit_id slow = log_begin(&log, 1);
	SCOPED(memory_release) char *first = slice_duplicate(slice_of(log.path));

	log_begin(&log, 2);
	log_commit(&log);
	start_reading(true);
	expect_none();

	log_end(&log, log_begin(&log, 3), 30);
	rotate(&log);
	refresh();
	expect_call(3, 30);
	expect_none();

	ck_assert_int_eq(unlink(first), 0);
	rotate(&log);
	log_end(&log, slow, 10);
	log_commit(&log);
	refresh();
	expect_call(1, 10);
	expect_none();

	audit_file_close(&log.file);
	refresh();
	expect_call(2, OPEN);
	expect_none();
}
END_TEST

START_TEST(a_file_that_is_deleted_meanwhile_is_passed_over)
{
	SCOPED(log_release) struct log log = log_create(NULL);
	struct audit_id slow = log_begin(&log, 1);

	rotate(&log);

	SCOPED(memory_release) char *middle = slice_duplicate(slice_of(log.path));
	struct audit_id lost = log_begin(&log, 2);
	rotate(&log);
	log_end(&log, lost, 20);
	log_end(&log, slow, 10);
	log_end(&log, log_begin(&log, 3), 30);
	log_commit(&log);
	start_reading(false);
	ck_assert_int_eq(unlink(middle), 0);
	expect_call(1, 10);
	expect_call(3, 30);
	expect_none();
}
END_TEST

static void add_seal(struct log *log, int64_t wall)
{
	SCOPED(memory_release) char *line = NULL;
	char storage[32];
	struct buffer time = buffer_fixed(storage, sizeof storage);

	log_commit(log);
	clock_format(&time, wall);

	const struct audit_position *position = audit_written(log->writer);
	line =
		memory_format("{\"version\":1,\"file\":\"f\",\"lines\":%" PRIu64 ",\"bytes\":%" PRIu64
	                  ",\"chain\":\"%064d\",\"time\":\"%s\",\"last\":false,\"signature\":\"\"}\n",
	                  position->lines, position->bytes, 0, buffer_text(&time));
	ck_assert(file_write_all(log->file.seals_fd, slice_of(line)));
}

/* Each second has a call, then one that was held for a minute, then a seal. */
START_TEST(what_was_sealed_before_the_start_is_not_read)
{
	enum {
		SECONDS = 50
	};
	SCOPED(log_release) struct log log = log_create(NULL);
	int64_t start = clock_wall() - HOUR - LOG_EPOCH;

	for (int64_t time = start; time < start + SECONDS * SECOND; time += SECOND) {
		log_end(&log, log_begin(&log, time), 1);
		log_end(&log, log_begin(&log, time - MINUTE), 2);
		add_seal(&log, LOG_EPOCH + time);
	}
	for (int64_t first = 0; first <= SECONDS; first++) {
		reader = audit_reader_new(
			".", (struct audit_reader_options){.since = LOG_EPOCH + start + first * SECOND});
		refresh();
		for (int64_t time = start + first * SECOND; time < start + SECONDS * SECOND;
		     time += SECOND) {
			expect_call(time, 1);
			expect_call(time - MINUTE, 2);
		}
		expect_none();
		stop_reading();
	}
}
END_TEST

static void set_age(const char *path, int64_t age)
{
	struct timespec time = {.tv_sec = (clock_wall() - age) / SECOND};

	ck_assert_int_eq(utimensat(AT_FDCWD, path, (struct timespec[]){time, time}, 0), 0);
}

/*
 * Reading the first file would fail. The second is idle, and the third was copied with a wrong
 * modification time.
 */
START_TEST(old_files_are_not_read_unless_they_may_grow)
{
	SCOPED(log_release) struct log idle = log_create(NULL);
	SCOPED(log_release) struct log copy = log_create(NULL);
	int64_t now = clock_wall() - LOG_EPOCH;

	scratch_write("2000.jsonl", SLICE("{\"type\":\"header\",\"version\":2}\n"));
	set_age("2000.jsonl", HOUR);
	ck_assert_int_eq(rename(idle.path, "2001.jsonl"), 0);
	set_age("2001.jsonl", HOUR);
	log_end(&copy, log_begin(&copy, now), 10);
	log_commit(&copy);
	audit_file_close(&copy.file);
	set_age(copy.path, HOUR);

	reader = audit_reader_new(
		".", (struct audit_reader_options){.follow = true, .since = clock_wall() - 5 * MINUTE});
	refresh();
	expect_call(now, 10);
	expect_none();
	log_end(&idle, log_begin(&idle, now + 1), 20);
	log_commit(&idle);
	refresh();
	expect_call(now + 1, 20);
	expect_none();
}
END_TEST

START_TEST(more_files_than_descriptors_are_read_side_by_side)
{
	enum {
		FILES = 200
	};

	for (int i = 0; i < FILES; i++) {
		SCOPED(log_release) struct log log = log_create("none");

		log_end(&log, log_begin(&log, FILES - i), 1);
		log_end(&log, log_begin(&log, FILES + 1 + i), 1);
		log_commit(&log);
	}
	ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32}), 0);
	start_reading(false);
	for (int time = 1; time <= 2 * FILES; time++)
		expect_call(time, 1);
	expect_none();
}
END_TEST

START_TEST(damage_is_warned_of_and_a_torn_end_is_not)
{
	SCOPED(log_release) struct log log = log_create(NULL);
	SCOPED(memory_release) char *huge = memory_format("%05000000d\n", 0);
	struct audit_id id = log_begin(&log, 1);
	SCOPED(memory_release)
	char *end = memory_format("{\"type\":\"end\",\"id\":\"%s\",]\n", id.text);

	append(&log, "not json\n{\"type\":\"begin\",\"id\":\"7\",\"time\":7}\n");
	append(&log, huge);
	append(&log, end);
	log_end(&log, log_begin(&log, 2), 20);
	append(&log, "{\"type\":\"begin\",\"id\":\"8\",\"ti");

	SCOPED(fd_close) int kept = dup(STDERR_FILENO);
	SCOPED(fd_close) int warnings = open("warnings", O_WRONLY | O_CREAT, 0600);
	dup2(warnings, STDERR_FILENO);
	start_reading(false);
	expect_call(1, OPEN);
	expect_call(2, 20);
	expect_none();
	dup2(kept, STDERR_FILENO);

	SCOPED(memory_release) char *said = scratch_read("warnings");
	SCOPED(buffer_release) struct buffer expected = buffer_growing(4096);
	for (const char *line = "3564"; *line; line++)
		buffer_format(&expected, "keymoat: ./%s:%c: skipping a damaged line\n", log.path, *line);
	ck_assert_str_eq(said, buffer_text(&expected));
}
END_TEST

START_TEST(a_newer_format_is_an_error)
{
	scratch_write("new.jsonl", SLICE("{\"type\":\"header\",\"version\":2,\"count\":\"many\"}\n"));
	reader = audit_reader_new(".", (struct audit_reader_options){0});
	ck_assert(!audit_reader_refresh(reader, &error));
	assert_contains(error.text, "new.jsonl has format version 2");
}
END_TEST

START_TEST(a_missing_folder_is_empty_and_stays_missing)
{
	reader = audit_reader_new("absent", (struct audit_reader_options){0});
	refresh();
	expect_none();
	ck_assert_int_eq(access("absent", F_OK), -1);
}
END_TEST

START_TEST(following_gives_each_call_once_as_it_ends)
{
	SCOPED(log_release) struct log log = log_create(NULL);
	struct audit_id slow = log_begin(&log, 1);

	log_end(&log, log_begin(&log, 2), 20);
	log_commit(&log);
	start_reading(true);
	expect_call(2, 20);
	expect_none();

	SCOPED(log_release) struct log later = log_create(NULL);
	log_begin(&log, 3);
	log_end(&log, slow, 10);
	log_end(&later, log_begin(&later, 4), 40);
	log_commit(&log);
	log_commit(&later);
	refresh();
	expect_call(1, 10);
	expect_call(4, 40);
	expect_none();

	audit_file_close(&log.file);
	append(&later, "{\"type\":\"begin\",\"id\":\"5\",\"verdict\":\"allow\",");
	refresh();
	expect_call(3, OPEN);
	expect_none();

	append(&later, "\"time\":\"2027-01-15T08:00:00.005Z\"}\n");
	log_end(&later, (struct audit_id){"5"}, 50);
	log_commit(&later);
	refresh();
	expect_call(5, 50);
	expect_none();
}
END_TEST

void unit_suite(TCase *tests)
{
	scratch_use(tests);
	tcase_add_checked_fixture(tests, NULL, stop_reading);
	tcase_add_test(tests, files_merge_in_the_order_that_calls_began);
	tcase_add_loop_test(tests, an_end_is_found_however_far_off, 0, 20);
	tcase_add_test(tests, following_goes_on_across_rotation);
	tcase_add_test(tests, a_file_that_is_deleted_meanwhile_is_passed_over);
	tcase_add_test(tests, what_was_sealed_before_the_start_is_not_read);
	tcase_add_test(tests, old_files_are_not_read_unless_they_may_grow);
	tcase_add_test(tests, more_files_than_descriptors_are_read_side_by_side);
	tcase_add_test(tests, damage_is_warned_of_and_a_torn_end_is_not);
	tcase_add_test(tests, a_newer_format_is_an_error);
	tcase_add_test(tests, a_missing_folder_is_empty_and_stays_missing);
	tcase_add_test(tests, following_gives_each_call_once_as_it_ends);
}
