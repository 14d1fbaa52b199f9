/* Parses and compares rules, which are written [METHOD ...] [scheme://]host[:port][/path]. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "policy/net/pattern.h"
#include "policy/net/target.h"

/* The list that a rule is in. It decides what the rule may contain, and how loosely it matches. */
enum rule_use {
	RULE_ALLOW,
	RULE_DENY,
	RULE_SECRET, /* a secret's `to` */
	RULE_ASK,
};

/* Deny and ask rules stop calls. They match loosely, so that no other spelling bypasses them. */
static inline bool rule_use_stops(enum rule_use use)
{
	return use == RULE_DENY || use == RULE_ASK;
}

struct rule {
	const char *text;   /* as it was written */
	const char *source; /* where it was written: "keymoat.yaml:31" */
	unsigned line;
	enum rule_use use;

	const struct slice *methods; /* upper case; none means any */
	size_t method_count;
	enum scheme scheme;
	bool any_scheme; /* only a deny or ask rule can match any scheme, or any port */
	uint16_t port;   /* 0 for any */
	enum rule_reach reach;
	bool is_address;
	struct slice host; /* canonical, without the wildcard */
	struct slice path; /* as it was written; empty for any */
};

/* Fills in every field except `source` and `line`. The rule's strings are allocated in `arena`. */
MUST_USE bool rule_parse(struct slice text, enum rule_use use, struct arena *arena,
                         struct rule *rule, struct error *error);

/*
 * Parses a grant's allow rule. `keymoat check` never gets to warn about a grant, so this refuses an
 * unknown method unless it is in capitals.
 */
MUST_USE bool rule_parse_grant(struct slice text, struct arena *arena, struct rule *rule,
                               struct error *error);

/* Whether the rule excludes some path, and whether it excludes some path or method. */
bool rule_limits_paths(const struct rule *rule);
bool rule_limits_requests(const struct rule *rule);

/* The part of a rule's path before its first star or escape. */
struct slice rule_literal_prefix(struct slice path);

bool rule_covers_method(const struct rule *rule, struct slice method, bool any_case);

/* A deny or ask rule also covers the tunnels that could carry the calls that it stops. */
bool rule_covers_scheme_and_port(const struct rule *rule, enum scheme scheme, uint16_t port);

/*
 * Whether `tunnel`, a struct rule, would let calls bypass `rule`. That can happen only to a
 * secret's rule, or to a rule that limits methods or paths.
 */
bool rule_is_hidden_by(const struct rule *rule, const void *tunnel);

/* Whether `outer` covers every host that `inner` covers. */
bool rule_covers_hosts(const struct rule *outer, const struct rule *inner);

/* Returns the more specific rule, whatever the order of the arguments. Either may be NULL. */
const struct rule *rule_narrower(const struct rule *a, const struct rule *b);

/* Negative if `a` is the more specific, positive if `b` is, and 0 if they are equally specific. */
int rule_compare_width(const struct rule *a, const struct rule *b);

/* Whether `rule` comes after `earlier` in rule_narrower()'s order. True if `earlier` is NULL. */
static inline bool rule_is_after(const struct rule *rule, const struct rule *earlier)
{
	return !earlier || rule_narrower(rule, earlier) != rule;
}
