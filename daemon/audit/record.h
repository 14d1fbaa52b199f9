/*
 * The data that the audit log records about a call. fields.h lists the fields that are written from
 * it. Every slice and pointer is borrowed, and an empty slice is left out of the record.
 */
#pragma once

#include "base/arena.h"
#include "policy/decide/reason.h"
#include "policy/net/target.h"

enum audit_kind {
	AUDIT_HTTP,
	AUDIT_TUNNEL,
	AUDIT_DNS,
	AUDIT_ADMIN
};

enum audit_flag {
	AUDIT_PLACEHOLDER_MISDIRECTED = 1 << 0,
	AUDIT_HANDSHAKE_FAILED = 1 << 1,
	AUDIT_PATH_TRUNCATED = 1 << 2, /* set by the writer, which caps the path */
	AUDIT_FOLDED = 1 << 3,         /* the record stands for `count` refusals, and shows the first */
	AUDIT_SECRET_SCRUBBED = 1 << 4,
	AUDIT_LEARNED = 1 << 5, /* the call was allowed only because of `mode: learn` */
	AUDIT_USAGE_ESTIMATED = 1 << 6,
	AUDIT_SECRET_IN_REQUEST = 1 << 7,
	AUDIT_SECRET_REDACTED = 1 << 8,
};

/* An id is unique, and tells a sandbox nothing about other calls. */
struct audit_id {
	char text[25];
};

/* What is known when a call is decided. */
struct audit_call {
	struct audit_id id;
	enum audit_kind kind;
	enum reason reason; /* REASON_NONE if allowed */
	unsigned flags;
	int64_t time; /* a wall time */
	struct slice sandbox;
	unsigned counters_row;  /* the row of the shared counters for this call */
	struct slice labels;    /* a JSON object of strings */
	struct slice from;      /* for a dynamic sandbox, the name of its template */
	struct slice ancestors; /* a JSON array of the same names for its parent and those above */
	struct slice client;
	struct slice rule, rule_source;
	struct slice grant, approved_by;
	struct slice trace_id, span_id; /* from `traceparent`, in hexadecimal */
	struct slice policy;
	const struct origin *origin; /* NULL if the request named none that could be read */
	struct slice method;         /* for AUDIT_ADMIN, the action: "start", "reload", "stop" */
	struct slice path;
	struct slice name;           /* for AUDIT_DNS, the name that was looked up; any bytes */
	struct slice run;            /* the id of the `keymoat run` that the call came from */
	const struct slice *secrets; /* names */
	size_t secret_count;
	uint64_t count;      /* with AUDIT_FOLDED */
	struct slice user;   /* who did it, for AUDIT_ADMIN */
	struct slice detail; /* a JSON object */
};

/* What is known when a call ends. */
struct audit_outcome {
	enum reason reason;     /* why an allowed call then failed or was cut, or REASON_NONE */
	unsigned status;        /* that the sandbox received, or 0 */
	struct address address; /* of the origin, if one was chosen */
	uint64_t sent, received;
	struct slice model; /* this and the token counts are only for the metrics */
	uint64_t input_tokens, output_tokens;
	int64_t microseconds;
	unsigned flags;      /* added to the call's flags */
	struct slice detail; /* a JSON object, which readers merge with the call's */
	bool complete;
	bool unsent; /* an allowed call ended before any of it went to the origin */
};

/* Deep copies, which borrow from nothing but `arena`. */
MUST_USE struct audit_call audit_call_copy(struct arena *arena, const struct audit_call *call);
MUST_USE struct audit_outcome audit_outcome_copy(struct arena *arena,
                                                 const struct audit_outcome *outcome);
