/*
 * keymoat-fetch is the program that runs one source of secrets for the keeper, reports the result,
 * and exits. It may block. No other process reads what commands print and what endpoints answer,
 * and no error message quotes either. It also sends the requests of an export: see
 * broker/sources/post.h.
 */
#pragma once

#include "broker/sources/job.h"

struct fetch {
	struct arena arena;
	struct job job;
	const struct policy *policy;
	const struct fetch_spec *spec;
	int64_t deadline; /* by the steady clock */
};

/* What a source gave. */
struct fetch_result {
	const char *what;            /* the source's name in errors */
	struct buffer text;          /* a command's output */
	json_t *document;            /* an endpoint's answer */
	const char *default_pointer; /* for a secret that names no field; may be NULL */
	int64_t expires;             /* by the boot clock; 0 for never */
	struct buffer lease;
	bool renewed; /* a lease was renewed: the earlier values hold, and no new ones came */
};

typedef bool fetcher(struct fetch *fetch, struct fetch_result *result, struct error *error);

fetcher fetch_command, fetch_vault, fetch_oauth, fetch_github_app, fetch_google;

/* Sets the expiry from the field at `pointer`: an RFC 3339 time, or seconds since 1970. */
MUST_USE bool fetch_result_expire_at(struct fetch_result *result, const json_t *document,
                                     const char *pointer, struct error *error);

/* The same for a number of seconds, which count from the boot time `asked`. */
MUST_USE bool fetch_result_expire_in(struct fetch_result *result, const json_t *document,
                                     const char *pointer, int64_t asked, struct error *error);

/* Adds a field for each of the job's pointers. It fails if none of them has a value. */
MUST_USE bool fetch_result_pick(const struct fetch_result *result, struct slice pointers,
                                struct buffer *fields, struct error *error);

void fetch_result_release(struct fetch_result *result);
