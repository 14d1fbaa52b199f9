/*
 * A `git`, `graphql` or `mcp` entry, or a model service's `prompts`: an endpoint whose calls are
 * judged by what they do. It binds every call there, whatever else allows the call.
 */
#pragma once

#include "policy/inspect/intent.h"
#include "policy/rules/rule_set.h"

/* Where an entry was written. */
enum binding_rank {
	BINDING_OF_SERVICE,
	BINDING_OF_WRITE_SERVICE,
	BINDING_OF_SANDBOX,
};

struct binding {
	enum intent_kind kind;
	const struct inspector_spec *spec; /* that of `kind` */
	enum binding_rank rank;
	const struct service_spec *service; /* NULL for a sandbox's own */
	const struct rule *rule;    /* names it in verdicts and records: "git github.com/acme/app" */
	const struct rule *pattern; /* its repository or endpoint, in lower case */
	struct entry_list lists[ENTRY_LISTS_MAX];
	const char *fetch; /* of a prompt endpoint whose every call is a fetch: its name. Else NULL */
};

/* The entries of one sandbox or service, without those that it extends. */
struct binding_set {
	const struct binding *bindings;
	size_t count;
	const struct binding_sets *inherited;     /* all the sets of its sandbox; NULL for a service */
	const struct rule_set *allow;             /* the `rule` of each that allows its endpoint */
	const struct rule_set *repos, *endpoints; /* deny rules, for the sake of how they match */
	struct table by_rule;                     /* from the address of one of those */
};

/* The order of the sets has no effect. */
struct binding_sets {
	const struct binding_set *const *sets;
	size_t count;
};

enum {
	BOUND_MAX = 32 /* of the entries that cover one call, replaced ones included */
};

/* The entries that judge one call. The call must satisfy each of them. */
struct bound {
	const struct binding *bindings[BOUND_MAX]; /* the narrowest first, and all of one kind */
	size_t count;                              /* 0 if the call is free */
	enum reason reason;                        /* REASON_NONE unless the route itself is refused */
	const struct rule *allowing; /* of an entry that allows this very endpoint, or NULL */
};

/*
 * The entries for a request, under any reading of its path: all that cover it, less those that
 * another one replaces. docs/reference/entries.md says when one does.
 */
struct bound bindings_find(struct binding_sets sets, const struct target *target);

enum ruling binding_weigh_act(const struct binding *binding, const struct intent_act *act);

struct weighing {
	enum ruling ruling;
	/* Unless the ruling allows: the entry that gave it, and the first act that has it, or NULL. */
	const struct binding *binding;
	const struct intent_act *act;
};

/* The strictest ruling of any of the entries on any of the acts. */
struct weighing bindings_weigh(const struct bound *bound, const struct intent *intent);
