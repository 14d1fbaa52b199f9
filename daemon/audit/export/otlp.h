/* Calls as the log records of OpenTelemetry's protocol, and what receivers answer. No I/O. */
#pragma once

#include "base/buffer.h"
#include "daemon/audit/read/entry.h"

/* `now` is the wall time at which the call was read. */
void otlp_add_call(struct buffer *batch, const struct audit_entry *call, int64_t now);

/* Turns a batch into an ExportLogsServiceRequest from this machine. */
void otlp_finish(struct buffer *batch, struct slice host_name);

/* The message is borrowed from the body, and may be empty. */
struct otlp_remark {
	uint64_t rejected; /* how many records of a request that succeeded */
	struct slice message;
};

struct otlp_remark otlp_read_answer(unsigned status, struct slice body);

/* Whether a request is to be sent again after this status, where 0 stands for no answer. */
bool otlp_may_retry(unsigned status);

/*
 * Turns "key=value,key=value" with percent-encoded values, as OTEL_EXPORTER_OTLP_HEADERS has it,
 * into header lines that each end in a line feed. No error quotes the text.
 */
MUST_USE bool otlp_parse_headers(struct slice text, struct buffer *lines, struct error *error);
