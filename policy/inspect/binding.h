/*
 * A binding is an entry under `git`, `graphql`, `mcp` or a model service's `prompts`. It names an
 * endpoint whose calls are judged by what they do. It applies to every call there, even if a rule
 * allows the call.
 *
 * A content rule is a binding too. It allows nothing, its description says which calls it covers,
 * and it applies beside any entry and any other content rule.
 */
#pragma once

#include "policy/inspect/value_rule.h"
#include "policy/rules/rule_set.h"

/* Where an entry was written. */
enum binding_rank {
	BINDING_OF_SERVICE,
	BINDING_OF_WRITE_SERVICE,
	BINDING_OF_SANDBOX,
};

struct binding {
	enum intent_kind kind;
	const struct inspector_spec *spec; /* the description of `kind` */
	enum binding_rank rank;
	const struct service_spec *service; /* NULL for a sandbox's own entry */
	const struct rule *rule;    /* its name in verdicts and records: "git github.com/acme/app" */
	const struct rule *pattern; /* its repository or endpoint, in lower case */
	struct entry_list lists[ENTRY_LISTS_MAX];
	const char *fetch; /* if every call to this prompt endpoint is a fetch, its name; else NULL */
	/*
	 * In a service's reading form, a copy that also has the names of the -write form, in
	 * LIST_WRITES. NULL if there are no such names.
	 */
	struct binding *in_ask_mode;
	struct value_rules values;
	const char *allowed;  /* optional: what its lists allow, for a refusal */
	const void *settings; /* of a content rule; its kind defines the type */
};

/* The entries of one sandbox or service, without those that it extends. */
struct binding_set {
	const struct binding *bindings;
	size_t count;
	const struct binding_sets *inherited; /* all the sets of its sandbox; NULL for a service */
	const struct rule_set *allow;         /* the `rule` of each entry that allows its endpoint */
	/* Patterns, which match as broadly as deny rules do. */
	const struct rule_set *repos, *endpoints;
	struct table by_rule; /* maps the address of a pattern to its entry */
	const struct binding *content_rules;
	size_t content_rule_count;
};

/* A sandbox's own sets follow those that it extends. Otherwise the order has no effect. */
struct binding_sets {
	const struct binding_set *const *sets;
	size_t count;
	bool is_in_ask_mode;
};

enum {
	BOUND_MAX = 32 /* the most entries that may cover one call, including replaced ones */
};

/* The entries that judge one call. The call must satisfy each of them. */
struct bound {
	/* Entries of one kind with the narrowest first, and then content rules. */
	const struct binding *bindings[BOUND_MAX];
	size_t count;                /* 0 if no entry covers the call */
	enum reason reason;          /* REASON_NONE unless the route itself is refused */
	const struct rule *allowing; /* the rule of an entry that allows this exact endpoint, or NULL */
};

/*
 * Finds the entries that cover a request under any reading of its path, except those that another
 * entry replaces. docs/reference/entries.md says when one entry replaces another.
 */
struct bound bindings_find(struct binding_sets sets, const struct target *target);

/* Allows an act of another inspector. */
enum ruling binding_weigh_act(const struct binding *binding, const struct intent_act *act);

struct weighing {
	enum ruling ruling;
	/*
	 * Unless the ruling allows, these are the entry and the first act that led to it. `act` is
	 * NULL if the intent lacks something that the entry needs.
	 */
	const struct binding *binding;
	const struct intent_act *act;
	const char *allowed; /* what the entry allows in the place of that act, or NULL */
};

/*
 * The strictest ruling of any of the entries. Each rules on the acts of the intent of its own kind,
 * and refuses if the list has none.
 */
struct weighing bindings_weigh(const struct bound *bound, const struct intent *intent);

/* For policy_weigh_step(): notes how the entries rule on the next `count` acts. */
void bindings_weigh_ahead(const struct bound *bound, struct intent *intent, size_t count);
