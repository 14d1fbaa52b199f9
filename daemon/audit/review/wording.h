/* Formats the words and numbers that a review's output formats share. All is safe to print. */
#pragma once

#include "daemon/audit/review/report/report.h"

/* 1,234,567 */
void wording_add_count(struct buffer *out, uint64_t count);

/* "1 call", "1,200 calls" */
void wording_add_counted(struct buffer *out, uint64_t count, const char *noun);

/* "512 B", "1.5 MiB" */
void wording_add_size(struct buffer *out, uint64_t bytes);

/* "45 seconds", "3 hours", "6.5 days" */
void wording_add_duration(struct buffer *out, int64_t milliseconds);

/* 2026-12-25 10:00:00, in UTC. */
void wording_add_time(struct buffer *out, int64_t wall);

/* Describes a finding on one line, without its kind. */
void wording_add_finding(struct buffer *out, const struct report_finding *finding);

/* Adds a line for each size limit of the aggregator that hid something. Usually there is none. */
void wording_add_caps(struct buffer *out, const struct report *report);

/* Counts the consecutive findings, starting at `first`, that have the same kind. */
size_t wording_count_alike(const struct report *report, size_t first);

enum report_column {
	COLUMN_SANDBOX, /* of a route */
	COLUMN_NAME,
	COLUMN_CALLS,
	COLUMN_REFUSED,
	COLUMN_SENT,
	COLUMN_RECEIVED,
	COLUMN_INPUT,
	COLUMN_OUTPUT,
	COLUMN_SECRETS,
	COLUMN_COUNT
};

struct table_words {
	const char *key, *row_key; /* in JSON */
	const char *title;
	unsigned columns; /* a bit for each */
};

const struct table_words *wording_table(enum report_table which);

/* Tokens have columns only in a report that counted some. */
bool wording_has_column(const struct report *report, enum report_table which,
                        enum report_column column);

static inline bool wording_is_number(enum report_column column)
{
	return column >= COLUMN_CALLS && column <= COLUMN_OUTPUT;
}

const char *wording_heading(enum report_table which, enum report_column column);
void wording_add_cell(struct buffer *out, const struct report_row *row, enum report_column column);
