/* Encodes calls as OpenTelemetry (OTLP) log records, and decodes receivers' answers. No I/O. */
#pragma once

#include "base/buffer.h"
#include "daemon/audit/read/entry.h"

/* `now` is the wall time at which the call was read. */
void otlp_add_call(struct buffer *batch, const struct audit_entry *call, int64_t now);

/* Turns a batch into an ExportLogsServiceRequest from this machine. */
void otlp_finish(struct buffer *batch, struct slice host_name);

/* The message is borrowed from the body, and may be empty. */
struct otlp_answer {
	uint64_t rejected; /* how many records were rejected although the request succeeded */
	struct slice message;
};

struct otlp_answer otlp_read_answer(unsigned status, struct slice body);

/* Whether a request should be retried after this status. 0 means that there was no answer. */
bool otlp_may_retry(unsigned status);

/*
 * Converts the format of OTEL_EXPORTER_OTLP_HEADERS, "key=value,key=value" with percent-encoded
 * values, into header lines that each end in a line feed. Errors never quote the text, which may be
 * secret.
 */
MUST_USE bool otlp_parse_headers(struct slice text, struct buffer *lines, struct error *error);
