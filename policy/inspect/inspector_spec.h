/*
 * The description of an inspector: its keys in the configuration, its reason for refusing, the acts
 * that it finds in a request, and how an entry rules on each act. Each inspector has one such
 * description in specs/. Its other half, which reads the request, is in daemon/inspect/.
 */
#pragma once

#include "base/buffer.h"
#include "policy/decide/reason.h"
#include "policy/rules/name_list.h"

/*
 * The inspectors whose entries may stand in a sandbox and in a service. The row X(GIT, git) defines
 * INTENT_GIT and the key "git", and refers to `git_spec` here and `git_inspector` in the daemon.
 */
#define SANDBOX_INSPECTORS(X)                                                                      \
	X(GIT, git)                                                                                    \
	X(GRAPHQL, graphql)                                                                            \
	X(MCP, mcp)

/* The inspectors of content rules. Each has `covers` in its description, and reads its own key. */
#define CONTENT_INSPECTORS(X) X(REQUIRE, require) X(MODELS, models)

/* All inspectors. Only a model service has entries for `provider`, under "prompts". */
#define INSPECTORS(X) SANDBOX_INSPECTORS(X) X(PROVIDER, provider) CONTENT_INSPECTORS(X)

#define INTENT_KIND(KIND, name) INTENT_##KIND,
enum intent_kind {
	INSPECTORS(INTENT_KIND) INTENT_KIND_COUNT
};

enum ruling {
	RULING_REFUSE,
	RULING_ASK,
	RULING_ALLOW
};

enum {
	LIST_ALLOWED,
	LIST_ASKED,  /* matches names in any letter case */
	LIST_WRITES, /* names that are held, where the lists above would refuse them */
	LIST_OWN,    /* an inspector numbers its further lists from here */
	ENTRY_LISTS_MAX = 5,
	ENTRY_KEYS_MAX = 8,
};

/* One list of names in an entry, such as the refs under `push`. */
struct entry_list {
	struct names names;
	bool is_given; /* the entry has the key, though the list may be empty */
};

/* A key of an entry, other than the key that names its repository or endpoint. */
struct entry_key {
	const char *name;
	enum {
		ENTRY_NAMES,
		ENTRY_REFS,        /* git's refs, where a short name means a branch */
		ENTRY_WRITE_NAMES, /* names that only the -write form of a service allows */
		ENTRY_FETCH_NAME,  /* one word for binding.fetch, and not a list */
		ENTRY_ARGUMENTS,   /* for binding.values; it must follow the keys with names */
	} type;
	unsigned list; /* which of the entry's lists the names go into */
};

/* How an entry with these lists rules on an act with this name. */
typedef enum ruling act_weigher(const struct entry_list *lists, struct slice name);

act_weigher act_weigh_allow; /* always allows */
act_weigher act_weigh_name;  /* looks the name up in LIST_ASKED, LIST_ALLOWED and LIST_WRITES */

/* One kind of thing that a call can do, such as pushing to a ref. */
struct act_kind {
	const char *key;   /* in a record's `detail` */
	const char *words; /* in a message for a person */
	act_weigher *weigh;
	/* Optional: ends the sentence that refuses the act. `source` is where the entry was written. */
	void (*explain_refusal)(struct buffer *out, const char *source);
};

struct binding;
struct target;

struct inspector_spec {
	const char *name;   /* the key in a record's `detail` */
	enum reason reason; /* for refusing an act */
	/* In the order in which a record lists them. NULL ends the array. */
	const struct act_kind *const *acts;

	const char *key;       /* in the configuration, for the list of entries */
	const char *place_key; /* in an entry, for the repository or endpoint that it covers */
	const char *example;   /* of a value for `place_key`, shown in errors */
	struct entry_key keys[ENTRY_KEYS_MAX];

	const char *methods; /* the HTTP methods that an entry allows, separated by spaces */
	bool is_repo;        /* an entry covers git's routes below a repository, not an endpoint */
	bool only_checks;    /* an entry allows nothing, but checks the calls that a rule allows */

	/*
	 * Only for a content rule, which must set `only_checks` too: whether it applies to the call.
	 * A tunnel that it covers is refused, because its calls cannot be read.
	 */
	bool (*covers)(const struct binding *binding, const struct target *target);
	bool replaces_inherited; /* a sandbox's content rule replaces those that it gets by `extends` */

	/* Optional: for a rule whose path ends so, `suggest` says that an entry would be narrower. */
	const char *usual_path_end;
	/* Optional, for replay: whether any entry would allow a call whose record lists no acts. */
	bool (*passes_without_acts)(struct slice method, struct slice path);
};

const struct inspector_spec *inspector_spec(enum intent_kind kind);
