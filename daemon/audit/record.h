/* What the audit log says of a call. Every slice and pointer is borrowed; an empty one is null. */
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
	AUDIT_FOLDED = 1 << 3,         /* stands for `count` refusals, and shows the first */
	AUDIT_SECRET_SCRUBBED = 1 << 4,
	AUDIT_LEARNED = 1 << 5, /* only `mode: learn` let it pass */
	AUDIT_USAGE_ESTIMATED = 1 << 6,
};

/* Unique, and tells a sandbox nothing about other calls. */
struct audit_id {
	char text[25];
};

/* What is known when a call is decided. */
struct audit_call {
	struct audit_id id;
	enum audit_kind kind;
	enum reason reason; /* REASON_NONE if allowed */
	unsigned flags;
	int64_t time; /* wall */
	struct slice sandbox;
	unsigned counters_row; /* where the metrics count it */
	struct slice labels;   /* a JSON object of strings */
	struct slice from;     /* for a sandbox made at run time, the one in the file that it follows */
	struct slice ancestors; /* a JSON array: the same for its parent, and for each above that */
	struct slice client;
	struct slice rule, rule_source;
	struct slice grant, approved_by;
	struct slice trace_id, span_id; /* from `traceparent`, in hexadecimal */
	struct slice policy;
	const struct origin *origin; /* NULL if the request named none that could be read */
	struct slice method;         /* for AUDIT_ADMIN, the action: "start", "reload", "stop" */
	struct slice path;
	struct slice name;           /* for AUDIT_DNS, which has no origin: any bytes */
	struct slice run;            /* the id of the `keymoat run` that it came from */
	const struct slice *secrets; /* names */
	size_t secret_count;
	uint64_t count;      /* with AUDIT_FOLDED */
	struct slice user;   /* who did it, for AUDIT_ADMIN */
	struct slice detail; /* a JSON object */
};

/* What is known when it ends. */
struct audit_outcome {
	enum reason reason;     /* why an allowed call then failed or was cut, or REASON_NONE */
	unsigned status;        /* that the sandbox was given; 0 for none */
	struct address address; /* of the origin, if one was chosen */
	uint64_t sent, received;
	struct slice model; /* with its tokens, for the metrics */
	uint64_t input_tokens, output_tokens;
	int64_t microseconds;
	unsigned flags;      /* joined to the call's */
	struct slice detail; /* a JSON object, whose keys join those of the call's */
	bool complete;
	bool unsent; /* an allowed call ended before any of it went to the origin */
};

/* Deep copies, which borrow from nothing but `arena`. */
MUST_USE struct audit_call audit_call_copy(struct arena *arena, const struct audit_call *call);
MUST_USE struct audit_outcome audit_outcome_copy(struct arena *arena,
                                                 const struct audit_outcome *outcome);
