/*
 * What the keeper asks of keymoat-fetch, on its standard input, and the report that comes back on
 * its standard output. Times are those of clock_boot().
 */
#pragma once

#include "base/reader.h"
#include "broker/sources/source.h"
#include "policy/file/load.h"

#define FETCH_PROGRAM "keymoat-fetch"

enum {
	JOB_MAX = 1024 * 1024 * 1024,
	REPORT_MAX = 4 * 1024 * 1024,
	LEASE_MAX = 4096,
};

/* All is borrowed. A policy's input comes before it. */
struct job {
	size_t index; /* of a secret that has the source */
	int64_t timeout;
	struct slice state, roots, proxy_auth;
	struct slice lease;    /* as an earlier report gave it, to be renewed; or empty */
	bool revoke;           /* that lease is to be ended instead */
	struct slice pointers; /* each counted in one byte; the empty one is the source's default */
};

void job_encode(struct buffer *out, const struct policy_input *input, const struct job *job);
MUST_USE bool job_decode(struct slice bytes, struct policy_input *input, struct job *job,
                         struct error *error);

/* All is borrowed. With a fault, the rest is empty. */
struct job_report {
	struct slice fault;
	int64_t expires; /* 0 for never */
	struct slice lease;
	struct slice fields; /* none after a renewal, which leaves the values as they are */
};

/* Has a value or a fault. */
struct reported_field {
	struct slice pointer, value, fault;
};

void report_encode(struct buffer *out, const struct job_report *report);
void report_add_field(struct buffer *fields, const struct reported_field *field);

/* Also checks every field, and that each value can be written into a request. */
MUST_USE bool report_decode(struct slice bytes, struct job_report *report);

/* Reads from a report's fields. False after the last. */
MUST_USE bool report_next_field(struct reader *fields, struct reported_field *field);
