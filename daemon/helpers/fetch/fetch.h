/*
 * keymoat-fetch: runs one source for the keeper, reports, and ends. It may block, and it alone
 * reads what commands print and endpoints answer. No error quotes either. It also sends the
 * requests of an export: see broker/sources/post.h.
 */
#pragma once

#include "broker/sources/job.h"

struct fetch {
	struct arena arena;
	struct job job;
	const struct policy *policy;
	const struct fetch_spec *spec;
	int64_t deadline; /* steady */
};

/* What a source gave. */
struct fetch_result {
	const char *what;            /* its name in errors */
	struct buffer text;          /* of a command */
	json_t *document;            /* of an endpoint */
	const char *default_pointer; /* the pointer for a secret that names none; or NULL */
	int64_t expires;             /* a boot time; 0 for never */
	struct buffer lease;
	bool renewed; /* the earlier values hold, and there are no others */
};

typedef bool fetcher(struct fetch *fetch, struct fetch_result *result, struct error *error);

fetcher fetch_command, fetch_vault, fetch_oauth, fetch_github_app, fetch_google;

/* Sets the expiry from the field at `pointer`: an RFC 3339 time, or seconds since 1970. */
MUST_USE bool fetch_result_expire_at(struct fetch_result *result, const json_t *document,
                                     const char *pointer, struct error *error);

/* The same for a number of seconds, which count from the boot time `asked`. */
MUST_USE bool fetch_result_expire_in(struct fetch_result *result, const json_t *document,
                                     const char *pointer, int64_t asked, struct error *error);

/* Adds a field for each of the job's pointers. It fails if not one has a value. */
MUST_USE bool fetch_result_pick(const struct fetch_result *result, struct slice pointers,
                                struct buffer *fields, struct error *error);

void fetch_result_release(struct fetch_result *result);
