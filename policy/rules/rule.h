/* One rule: [METHOD ...] [scheme://]host[:port][/path]. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "policy/net/pattern.h"
#include "policy/net/target.h"

/* The list that a rule stands in, which settles what it may say and how widely it is read. */
enum rule_use {
	RULE_ALLOW,
	RULE_DENY,
	RULE_SECRET, /* a secret's `to` */
	RULE_ASK,
};

/* A rule that stops calls is read widely, so that no other spelling of a call gets past it. */
static inline bool rule_use_stops(enum rule_use use)
{
	return use == RULE_DENY || use == RULE_ASK;
}

struct rule {
	const char *text;   /* as it was written */
	const char *source; /* where: "keymoat.yaml:31" */
	unsigned line;
	enum rule_use use;

	const struct slice *methods; /* upper case; none means any */
	size_t method_count;
	enum scheme scheme;
	bool any_scheme; /* only a deny or ask rule leaves its scheme open, or its port */
	uint16_t port;   /* 0 for any */
	enum rule_reach reach;
	struct slice host; /* canonical, without the wildcard */
	bool is_address;
	struct slice path; /* as it was written; empty for any */
};

/* Fills all but `source` and `line`. What the rule points to is in `arena`. */
MUST_USE bool rule_parse(struct slice text, enum rule_use use, struct arena *arena,
                         struct rule *rule, struct error *error);

/* An allow rule that `check` never sees, so a stray word must not pass for an unusual method. */
MUST_USE bool rule_parse_grant(struct slice text, struct arena *arena, struct rule *rule,
                               struct error *error);

/* Whether it leaves out some path; and some path or method. */
bool rule_limits_paths(const struct rule *rule);
bool rule_limits_requests(const struct rule *rule);

bool rule_covers_method(const struct rule *rule, struct slice method, bool any_case);

/* A deny or ask rule also covers the tunnels that could carry what it denies. */
bool rule_covers_scheme_and_port(const struct rule *rule, enum scheme scheme, uint16_t port);

/* Whether a secret's rule, or one on methods or paths, would go unheeded in `tunnel`, a rule. */
bool rule_is_hidden_by(const struct rule *rule, const void *tunnel);

/* Whether every host of `inner` is one of `outer`. */
bool rule_covers_hosts(const struct rule *outer, const struct rule *inner);

/* The more specific of two, either of which may be NULL. Their order does not matter. */
const struct rule *rule_narrower(const struct rule *a, const struct rule *b);

/* Negative if `a` is the more specific, positive if `b` is, and 0 if they are equally specific. */
int rule_compare_width(const struct rule *a, const struct rule *b);

/* Whether `rule` comes later than `earlier` in rule_narrower()'s order. True if that is NULL. */
static inline bool rule_is_after(const struct rule *rule, const struct rule *earlier)
{
	return !earlier || rule_narrower(rule, earlier) != rule;
}
