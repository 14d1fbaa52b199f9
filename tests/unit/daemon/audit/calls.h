/* Builds recorded calls from text, for the tests of reviews. */
#pragma once

#include "daemon/audit/read/entry.h"
#include "tests/unit/policy/fixture.h"

/* 2027-01-15T08:00:00.000Z */
#define CALLS_EPOCH INT64_C(1800000000000)

#define CALLS_NAMES(literal) ((struct audit_names){&SLICE(literal), 1})

/* Returns an allowed call of sandbox "a". It borrows `text`: "[METHOD ]URL" or "dns:NAME". */
static inline struct audit_entry calls_allowed(const char *text)
{
	struct audit_entry call = {
		.id = SLICE("1"),
		.time = SLICE("2027-01-15T08:00:00.000Z"),
		.wall = CALLS_EPOCH,
		.sandbox = SLICE("a"),
		.kind = SLICE("dns"),
		.verdict = SLICE("allow"),
		.host = slice_of(text),
	};

	if (slice_take_prefix(&call.host, SLICE("dns:")))
		return call;

	struct target target = fixture_target(text);
	call.kind = target.method.length ? SLICE("http") : SLICE("tunnel");
	call.method = target.method;
	call.scheme = slice_of(scheme_name(target.origin.scheme));
	call.host = slice_make(strstr(text, "://") + strlen("://"), target.origin.host.length);
	call.port = target.origin.port;
	call.path = target.path;
	return call;
}

static inline struct audit_entry calls_refused(const char *text, const char *reason)
{
	struct audit_entry call = calls_allowed(text);

	call.verdict = SLICE("deny");
	call.reason = slice_of(reason);
	return call;
}

#define assert_holds(text, part) ck_assert_msg(strstr(text, part), "no %s in %.3000s", part, text)
#define assert_lacks(text, part) ck_assert_msg(!strstr(text, part), "%s in %.3000s", part, text)
