/* An audit file in the working folder, with its writer. */
#pragma once

#include "daemon/audit/write/writer.h"
#include "tests/unit/scratch.h"

#include <openssl/evp.h>

/* 2027-01-15T08:00:00.000Z */
#define LOG_EPOCH INT64_C(1800000000000)

struct log {
	struct audit_file file;
	struct audit_writer *writer;
	EVP_PKEY *key;
	char *path;
};

static inline struct log log_create(const char *previous)
{
	struct log log = {.key = EVP_PKEY_Q_keygen(NULL, NULL, "ED25519")};
	struct error error;

	ck_assert_msg(audit_file_create(&log.file, ".", "worker", previous, log.key, &error), "%s",
	              error.text);
	log.writer = audit_writer_new(log.file.log_fd, &log.file.start);
	log.path = memory_format("%s.jsonl", log.file.name);
	return log;
}

static inline void log_release(struct log *log)
{
	audit_writer_free(log->writer);
	audit_file_close(&log->file);
	EVP_PKEY_free(log->key);
	free(log->path);
}

/* An allowed call, `time` milliseconds after LOG_EPOCH. */
static inline struct audit_call log_call(struct log *log, int64_t time)
{
	static const struct origin origin = {SCHEME_HTTPS, {"a.example", 9, {0}}, 443};

	return (struct audit_call){
		.id = audit_new_id(log->writer),
		.time = LOG_EPOCH + time,
		.sandbox = SLICE("coder"),
		.reason = REASON_NONE,
		.origin = &origin,
		.method = SLICE("GET"),
		.path = SLICE("/"),
	};
}

static inline struct audit_id log_begin(struct log *log, int64_t time)
{
	struct audit_call call = log_call(log, time);

	audit_begin(log->writer, &call);
	return call.id;
}

/* `mark` becomes the count of bytes received. */
static inline void log_end(struct log *log, struct audit_id id, uint64_t mark)
{
	audit_end(log->writer, &id,
	          &(struct audit_outcome){
				  .reason = REASON_NONE, .status = 200, .received = mark, .complete = true});
}

static inline void log_commit(struct log *log)
{
	ck_assert(audit_commit(log->writer));
}
