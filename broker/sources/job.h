/*
 * The messages between the keeper and keymoat-fetch: a job on the helper's standard input, and a
 * report on its standard output. Times come from clock_boot().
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

/* The slices are borrowed. In the encoded message, the policy's input comes before the job. */
struct job {
	size_t index; /* of a secret in the policy that uses the source */
	int64_t timeout;
	struct slice state, roots, proxy_auth;
	struct slice lease;    /* the lease to renew, from an earlier report; or empty */
	bool revoke;           /* revoke the lease instead of renewing it */
	struct slice pointers; /* each follows a length byte; an empty one means the source's default */
};

void job_encode(struct buffer *out, const struct policy_input *input, const struct job *job);
MUST_USE bool job_decode(struct slice bytes, struct policy_input *input, struct job *job,
                         struct error *error);

/* The slices are borrowed. If `fault` has an error message, the other members are empty. */
struct job_report {
	struct slice fault;
	int64_t expires; /* 0 for never */
	struct slice lease;
	struct slice fields; /* empty after a renewal, which does not change the values */
};

/* A field has either a value or, in `fault`, an error message. */
struct reported_field {
	struct slice pointer, value, fault;
};

void report_encode(struct buffer *out, const struct job_report *report);
void report_add_field(struct buffer *fields, const struct reported_field *field);

/* Decodes a report, and checks that every field is valid and can be written into a request. */
MUST_USE bool report_decode(struct slice bytes, struct job_report *report);

/* Reads the next of a report's fields. Returns false after the last one. */
MUST_USE bool report_next_field(struct reader *fields, struct reported_field *field);
