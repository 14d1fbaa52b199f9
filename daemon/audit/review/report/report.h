/*
 * A report holds the aggregator's results so far, sorted for reading. Its names and paths are bytes
 * that a sandbox chose, so each output format must escape them.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "daemon/audit/review/report/timeline.h"

struct figures {
	uint64_t calls, refused; /* lookups are among the calls */
	uint64_t lookups;
	uint64_t sent, received;
	uint64_t input_tokens, output_tokens;
	uint64_t estimated; /* calls whose tokens were guessed from their size */
};

struct report_row;

struct row_list {
	const struct report_row *row;
	struct row_list *next;
};

struct report_row {
	struct slice name;        /* empty in the row for all others, and for calls with no name */
	struct slice sandbox;     /* of a route, whose name is the host */
	struct row_list *secrets; /* of a route: the secrets that its calls used */
	struct figures figures;
};

enum report_table {
	REPORT_SANDBOXES,
	REPORT_HOSTS,
	REPORT_SECRETS,
	REPORT_MODELS,
	REPORT_ROUTES, /* from a sandbox to a host */
	REPORT_REASONS,
	REPORT_TABLE_COUNT
};

struct report_rows {
	const struct report_row **items; /* most calls first */
	size_t count;
	uint64_t unlisted; /* calls that went to the nameless row because the table was full */
};

/* The most severe kind comes first. */
enum report_finding_kind {
	FOUND_PLACEHOLDER_MISDIRECTED,
	FOUND_SECRET_SCRUBBED,
	FOUND_SECRET_IN_REQUEST,
	FOUND_FOREIGN_CREDENTIAL,
	FOUND_SECRET_OUT_OF_SCOPE,
	FOUND_PRIVATE_ADDRESS,
	FOUND_DNS_BURST,
	FOUND_LARGE_UPLOAD,
	FOUND_BROAD_RULE,
	FOUND_LEARNED,
	FOUND_NEW_HOST,
	FOUND_KIND_COUNT
};

struct report_finding {
	enum report_finding_kind kind;
	struct slice sandbox;
	struct slice host; /* empty if it concerns no single host, or all over the limit */
	uint64_t count;    /* of calls */
	uint64_t sent;
	int64_t first, last;            /* wall */
	struct slice id, method, path;  /* of the first call; for uploads, of the largest */
	struct slice rule, rule_source; /* for FOUND_BROAD_RULE, */
	const char *breadth;            /* with what makes it broad */
};

struct report_finding_info {
	const char *name, *severity; /* "high", "medium" or "low" */
	const char *title, *advice;
};

const struct report_finding_info *report_finding_info(enum report_finding_kind kind);

/* A report borrows from its aggregator, and is valid until the aggregator next changes. */
struct report {
	struct arena arena;
	int64_t first, last; /* wall times of the calls; 0 if there is none */
	struct figures total;
	const struct timeline *timeline;
	const struct report_finding **findings;
	size_t finding_count;
	struct report_rows tables[REPORT_TABLE_COUNT];
	bool forgot_hosts; /* there were too many, so a host reported as new may be old */
};

void report_release(struct report *report);

/*
 * Writes one object and a line feed, with at most `most` rows of each table and findings of each
 * kind.
 */
void report_write_json(struct buffer *out, const struct report *report, size_t most);

void report_write_text(struct buffer *out, const struct report *report, size_t most);

/* Writes a complete page, which runs no script and loads nothing. */
void report_write_html(struct buffer *out, const struct report *report, size_t most);
