/*
 * Fuzzes the audit reader, on single lines and on whole files. jansson must read each record with
 * the same values, and skimming must agree with parsing. A file must yield the same calls however
 * little memory its reader has, and each call must be safe to print.
 */
#include "base/codec/encoding.h"
#include "base/memory.h"
#include "base/os/file.h"
#include "daemon/audit/read/calls.h"
#include "daemon/audit/show/view.h"
#include "daemon/audit/write/file.h"
#include "tests/fuzz/fuzz.h"

#include <jansson.h>
#include <sys/mman.h>

/* The reader warns of each damaged line. */
void stay_silent(const char *format, ...) REPLACES(notice);

void stay_silent(const char *format, ...)
{
	(void)format;
}

static bool says(const json_t *record, const char *key, struct slice text)
{
	const json_t *value = json_object_get(record, key);

	return slice_equal(slice_make(json_string_value(value), json_string_length(value)), text);
}

static void check_line(struct slice line)
{
	SCOPED(audit_entry_release) struct audit_entry entry = {0}, skimmed = {0};
	bool is_skimmed = audit_entry_skim(&skimmed, line);
	json_error_t error;

	/* Of a newer header, only the version is read. */
	if (!audit_entry_fill(&entry, line) || entry.version > AUDIT_FORMAT_VERSION)
		return;
	SCOPED(json_decrefp)
	json_t *record =
		json_loadb(line.data, line.length, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &error);
	if (!record) {
		/*
		 * jansson may fail only on its own limits, or on what our flags tell it to refuse.
		 */
		REQUIRE(json_error_code(&error) == json_error_numeric_overflow ||
		        json_error_code(&error) == json_error_null_byte_in_key ||
		        json_error_code(&error) == json_error_duplicate_key);
		return;
	}
	REQUIRE(is_skimmed && skimmed.type == entry.type);
	if (entry.type == AUDIT_LINE_HEADER)
		return;
	REQUIRE(slice_equal(skimmed.id, entry.id));
	REQUIRE(!audit_line_is_foreign(line, entry.sandbox));
	REQUIRE(says(record, "id", entry.id) && says(record, "host", entry.host));
	REQUIRE(says(record, "path", entry.path) && says(record, "verdict", entry.verdict));
	REQUIRE(json_integer_value(json_object_get(record, "sent")) == (json_int_t)entry.sent);
	REQUIRE(json_array_size(json_object_get(record, "secrets")) == entry.secrets.count);
}

static void require_printable(struct slice text)
{
	for (size_t length; text.length; text = slice_skip(text, length)) {
		length = text.data[0] == '\n' ? 1 : printable_length(text);
		REQUIRE(length > 0);
	}
}

static void read_calls(int fd, size_t size, struct audit_read_limits limits, struct buffer *out)
{
	SCOPED(audit_series_release) struct audit_series series = {0};
	SCOPED(audit_entry_release) struct audit_entry call = {0};
	struct audit_columns columns = {0};
	struct error error;
	enum audit_step step;

	audit_series_add(&series, (struct audit_part){.path = memory_format("/proc/self/fd/%d", fd),
	                                              .size = size,
	                                              .finished = true});
	struct audit_calls *calls = audit_calls_new(&series, false, SLICE(""));
	while ((step = audit_calls_next(calls, limits, &call, &error)) == AUDIT_STEP_CALL) {
		audit_view_json(out, &call);
		audit_view_text(out, &call, &columns);
	}
	REQUIRE(step == AUDIT_STEP_NONE);
	audit_calls_free(calls);
}

/* A writer never uses an id twice, so it is unspecified how repeated ids are paired. */
static bool repeats_an_id(struct slice lines)
{
	SCOPED(table_release) struct table begins = {0}, ends = {0};
	SCOPED(audit_entry_release) struct audit_entry entry = {0};

	for (struct slice line; slice_cut(&lines, '\n', &line);) {
		if (!audit_entry_skim(&entry, line) || entry.type == AUDIT_LINE_HEADER)
			continue;
		struct table *seen = entry.type == AUDIT_LINE_END ? &ends : &begins;
		if (table_get(seen, entry.id))
			return true;
		table_put(seen, fuzz_copy(entry.id), seen);
	}
	return false;
}

void fuzz_one(struct slice input)
{
	SCOPED(fd_close) int fd = memfd_create("log", 0);
	struct buffer *roomy = fuzz_buffer(), *cramped = fuzz_buffer();

	for (struct slice rest = input, line; slice_cut(&rest, '\n', &line);)
		check_line(fuzz_copy(line));
	REQUIRE(file_write_all(fd, input));
	read_calls(fd, input.length, (struct audit_read_limits){65536, 100, 0}, roomy);
	read_calls(fd, input.length, (struct audit_read_limits){128, 1, 0}, cramped);
	REQUIRE(fuzz_same(roomy, cramped) || repeats_an_id(input));
	require_printable(buffer_slice(roomy));
}
