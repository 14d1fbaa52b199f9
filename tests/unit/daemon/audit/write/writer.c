#include "base/codec/encoding.h"
#include "base/os/file.h"
#include "base/table.h"
#include "daemon/audit/read/entry.h"
#include "tests/unit/daemon/audit/log.h"

#include <jansson.h>
#include <openssl/sha.h>
#include <signal.h>
#include <sys/resource.h>

DEFINE_RELEASE(parsed_release, json_t, json_decref)

static const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static json_t *parse(struct slice line)
{
	json_t *object =
		json_loadb(line.data, line.length, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, NULL);

	ck_assert_msg(json_is_object(object), "%.*s", SLICE_ARGS(slice_head(line, 1000)));
	return object;
}

static void assert_hex(const char *text, const uint8_t *bytes, size_t count)
{
	SCOPED(buffer_release) struct buffer expected = buffer_growing(100);

	hex_encode(&expected, slice_make(bytes, count));
	assert_slice(buffer_slice(&expected), text);
}

/* Follows docs/reference/audit-log.md without the writer's code. Returns the last line. */
static json_t *verify_chain(const struct log *log)
{
	SCOPED(memory_release) char *text = scratch_read(log->path);
	const struct audit_position *written = audit_written(log->writer);
	uint8_t chain[32] = {0};
	uint64_t lines = 0;
	json_t *record = NULL;

	for (struct slice rest = slice_of(text), line; rest.length; lines++) {
		SCOPED(buffer_release) struct buffer hashed = buffer_growing(SIZE_MAX);

		ck_assert(slice_cut(&rest, '\n', &line));
		json_decref(record);
		record = parse(line);
		buffer_add(&hashed, slice_make(chain, sizeof chain));
		buffer_add(&hashed, slice_head(line, line.length - 27));
		SHA256((const uint8_t *)hashed.data, buffer_length(&hashed), chain);
		assert_hex(text_at(record, "link"), chain, 8);
	}
	ck_assert_uint_eq(written->lines, lines);
	ck_assert_uint_eq(written->bytes, strlen(text));
	ck_assert_mem_eq(written->chain, chain, sizeof chain);
	return record;
}

START_TEST(headers_name_the_file_before)
{
	/* If headers named a stray file that sorts last, they would never name any other file. */
	ck_assert(file_replace("stray.jsonl", SLICE(""), 0600, &(struct error){0}));

	SCOPED(log_release) struct log first = log_create(NULL);
	SCOPED(log_release) struct log second = log_create(NULL);
	SCOPED(log_release) struct log third = log_create(first.file.name);
	SCOPED(parsed_release) json_t *one = verify_chain(&first);
	SCOPED(parsed_release) json_t *two = verify_chain(&second);
	SCOPED(parsed_release) json_t *three = verify_chain(&third);
	uint8_t key[32];

	ck_assert(strcmp(first.path, second.path) < 0 && strcmp(second.path, third.path) < 0);
	ck_assert_int_eq(json_integer_value(json_object_get(one, "version")), 1);
	ck_assert_str_eq(text_at(one, "file"), first.file.name);
	ck_assert_str_eq(text_at(one, "role"), "worker");
	ck_assert(json_is_null(json_object_get(one, "previous")));
	ck_assert_str_eq(text_at(two, "previous"), first.file.name);
	ck_assert_str_eq(text_at(three, "previous"), first.file.name);
	ck_assert_uint_eq(json_array_size(json_object_get(three, "earlier")), 2);
	ck_assert_str_eq(json_string_value(json_array_get(json_object_get(three, "earlier"), 1)),
	                 second.file.name);
	EVP_PKEY_get_raw_public_key(first.key, key, &(size_t){sizeof key});
	assert_hex(text_at(one, "key"), SHA256(key, sizeof key, (uint8_t[32]){0}), 16);
}
END_TEST

START_TEST(what_is_empty_is_left_out)
{
	SCOPED(log_release) struct log log = log_create(NULL);
	struct audit_call call = {.id = {"1"}, .time = LOG_EPOCH, .reason = REASON_MALFORMED};

	audit_whole(log.writer, &call, &(struct audit_outcome){.reason = REASON_NONE});
	log_commit(&log);

	SCOPED(memory_release) char *text = scratch_read(log.path);
	assert_contains(text,
	                "\n{\"type\":\"whole\",\"id\":\"1\",\"time\":\"2027-01-15T08:00:00.000Z\","
	                "\"kind\":\"http\",\"verdict\":\"deny\",\"reason\":\"malformed\","
	                "\"ended\":\"aborted\",\"link\":\"");
}
END_TEST

/* Changing the original after the copy was made must not change the copy's record. */
START_TEST(a_copy_borrows_nothing_from_the_original)
{
	SCOPED(log_release) struct log log = log_create(NULL);
	SCOPED(arena_release) struct arena arena = {0};
	SCOPED(audit_entry_release) struct audit_entry entry = {0};
	char word[] = "old", object[] = "{\"old\":1}", array[] = "[\"old\"]";
	struct slice text = slice_of(word), secret = text;
	struct audit_call call = log_call(&log, 0);
	struct origin origin = *call.origin;

	call.sandbox = call.span_id = call.method = call.path = text;
	call.labels = call.detail = slice_of(object);
	call.ancestors = slice_of(array);
	call.origin = &origin;
	call.secrets = &secret;
	call.secret_count = 1;

	struct audit_call copy = audit_call_copy(&arena, &call);
	word[0] = object[2] = array[2] = 'X';
	secret = SLICE("X");
	origin.port = 1;
	audit_begin(log.writer, &copy);
	log_commit(&log);

	SCOPED(memory_release) char *lines = scratch_read(log.path);
	struct slice line = slice_of(strchr(lines, '\n') + 1);
	ck_assert(!slice_has(line, 'X') && audit_entry_parse(&entry, line));
	ck_assert(entry.port == 443 && audit_names_have(entry.secrets, SLICE("old")));
}
END_TEST

START_TEST(any_bytes_give_one_valid_record)
{
	SCOPED(log_release) struct log log = log_create(NULL);

	for (int first = 0; first < 256; first++) {
		char bytes[512];
		struct audit_call call = log_call(&log, 0);

		for (size_t second = 0; second < 256; second++) {
			bytes[2 * second] = (char)first;
			bytes[2 * second + 1] = (char)second;
		}
		call.method = call.path = call.sandbox = call.user = slice_make(bytes, sizeof bytes);
		audit_begin(log.writer, &call);
	}
	log_commit(&log);
	json_decref(verify_chain(&log));
	ck_assert_uint_eq(audit_written(log.writer)->lines, 1 + 256);
}
END_TEST

static const struct {
	enum reason reason;
	size_t length, kept;
} paths[] = {
	{REASON_DENIED, 2047, 2047}, {REASON_DENIED, 2048, 2048}, {REASON_DENIED, 2049, 2048},
	{REASON_NONE, 8192, 8192},   {REASON_NONE, 8193, 8192},
};

START_TEST(only_a_refused_path_is_cut_and_no_query_is_kept)
{
	SCOPED(log_release) struct log log = log_create(NULL);
	SCOPED(memory_release) char *path = memory_format("/%0*d?key=1", (int)paths[_i].length - 1, 0);
	struct audit_call call = log_call(&log, 0);

	call.reason = paths[_i].reason;
	call.path = slice_of(path);
	audit_begin(log.writer, &call);
	log_commit(&log);

	SCOPED(parsed_release) json_t *record = verify_chain(&log);
	ck_assert_uint_eq(strlen(text_at(record, "path")), paths[_i].kept);
	ck_assert_pstr_eq(json_string_value(json_array_get(json_object_get(record, "flags"), 0)),
	                  paths[_i].kept < paths[_i].length ? "path_truncated" : NULL);
}
END_TEST

START_TEST(a_full_disk_loses_nothing)
{
	SCOPED(log_release) struct log log = log_create(NULL);
	struct rlimit usual;

	struct audit_id id = log_begin(&log, 0);
	getrlimit(RLIMIT_FSIZE, &usual);
	signal(SIGXFSZ, SIG_IGN);

	/* Assert nothing while the limit applies, because check writes each assertion to a file. */
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){log.file.start.bytes + 50, usual.rlim_max});
	bool first = audit_commit(log.writer);
	log_end(&log, id, 7);
	bool second = audit_commit(log.writer);
	setrlimit(RLIMIT_FSIZE, &usual);

	ck_assert(!first && !second && audit_is_stuck(log.writer));
	ck_assert_int_eq(lseek(log.file.log_fd, 0, SEEK_END), (off_t)log.file.start.bytes + 50);
	ck_assert_uint_eq(audit_written(log.writer)->lines, 1);
	log_commit(&log);
	ck_assert(!audit_is_stuck(log.writer));
	ck_assert_uint_eq(audit_written(log.writer)->lines, 3);
	json_decref(verify_chain(&log));
}
END_TEST

static bool is_signed(const json_t *seal, EVP_PKEY *key)
{
	SCOPED(buffer_release) struct buffer signature = buffer_growing(64);
	SCOPED(memory_release)
	char *statement = memory_format(
		"keymoat audit seal 1\n%s\n%lld\n%lld\n%s\n%s\n%s\n", text_at(seal, "file"),
		json_integer_value(json_object_get(seal, "lines")),
		json_integer_value(json_object_get(seal, "bytes")), text_at(seal, "chain"),
		text_at(seal, "time"), json_is_true(json_object_get(seal, "last")) ? "true" : "false");
	EVP_MD_CTX *verifier = EVP_MD_CTX_new();

	ck_assert(base64_decode(&signature, slice_of(text_at(seal, "signature"))));
	EVP_DigestVerifyInit(verifier, NULL, NULL, NULL, key);
	int result = EVP_DigestVerify(verifier, (const uint8_t *)signature.data, 64,
	                              (const uint8_t *)statement, strlen(statement));
	EVP_MD_CTX_free(verifier);
	return result == 1;
}

START_TEST(a_seal_signs_the_position)
{
	SCOPED(log_release) struct log log = log_create(NULL);
	SCOPED(buffer_release) struct buffer line = buffer_growing(4096);

	log_end(&log, log_begin(&log, 0), 0);
	log_commit(&log);

	struct audit_position position = *audit_written(log.writer);
	ck_assert(audit_file_seal(&log.file, &position, true, log.key, &line));
	ck_assert(slice_ends_with(buffer_slice(&line), SLICE("}\n")));

	SCOPED(parsed_release) json_t *seal = parse(buffer_slice(&line));
	ck_assert_str_eq(text_at(seal, "file"), log.file.name);
	ck_assert_int_eq(json_integer_value(json_object_get(seal, "lines")), 3);
	assert_hex(text_at(seal, "chain"), position.chain, sizeof position.chain);
	ck_assert(is_signed(seal, log.key));
	json_object_set_new(seal, "last", json_false());
	ck_assert(!is_signed(seal, log.key));

	buffer_release(&line);
	position.bytes++;
	ck_assert(!audit_file_seal(&log.file, &position, false, log.key, &line));
	ck_assert(!audit_file_seal(&log.file, &log.file.start, false, log.key, &line));
	ck_assert_uint_eq(buffer_length(&line), 0);
}
END_TEST

START_TEST(ids_differ_within_and_between_writers)
{
	SCOPED(log_release) struct log one = log_create(NULL);
	SCOPED(log_release) struct log two = log_create(NULL);
	SCOPED(table_release) struct table seen = {0};
	static struct audit_id ids[2000];

	for (size_t i = 0; i < COUNT_OF(ids); i++) {
		ids[i] = audit_new_id(i % 2 ? one.writer : two.writer);
		ck_assert_uint_eq(strspn(ids[i].text, "0123456789abcdef"), 24);
		table_put(&seen, slice_of(ids[i].text), &ids[i]);
	}
	ck_assert_uint_eq(seen.count, COUNT_OF(ids));
}
END_TEST

START_TEST(a_folder_that_takes_no_file_is_named)
{
	SCOPED(log_release) struct log log = log_create(NULL);
	struct audit_file file;
	struct error error;

	ck_assert(!audit_file_create(&file, "absent", "keeper", NULL, log.key, &error));
	assert_contains(error.text, "cannot start an audit file in absent: No such file");
	ck_assert(file.log_fd == -1 && file.seals_fd == -1);
}
END_TEST

void unit_suite(TCase *tests)
{
	scratch_use(tests);
	tcase_add_test(tests, headers_name_the_file_before);
	tcase_add_test(tests, what_is_empty_is_left_out);
	tcase_add_test(tests, a_copy_borrows_nothing_from_the_original);
	tcase_add_test(tests, any_bytes_give_one_valid_record);
	unit_add_rows(tests, only_a_refused_path_is_cut_and_no_query_is_kept, paths);
	tcase_add_test(tests, a_full_disk_loses_nothing);
	tcase_add_test(tests, a_seal_signs_the_position);
	tcase_add_test(tests, ids_differ_within_and_between_writers);
	tcase_add_test(tests, a_folder_that_takes_no_file_is_named);
}
