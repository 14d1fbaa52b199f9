/* A loaded configuration. It owns everything that it points to, and changes only by made.h. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/list.h"
#include "base/table.h"
#include "policy/sandboxes/allowance.h"
#include "policy/secrets/source.h"
#include "policy/services/service.h"

enum {
	POLICY_WORKERS_MAX = 64,
	POLICY_SANDBOX_NAME_MAX = 63,
	POLICY_ANCESTORS_MAX = 8,
	POLICY_SECRET_NAME_MAX = 255,
	POLICY_SECRET_PLACES_MAX = 64,
	POLICY_RULE_LISTS_MAX = 256, /* that one sandbox unites, of each kind */
};

enum listener_kind {
	LISTENER_PROXY,
	LISTENER_TRANSPARENT,
	LISTENER_DNS,
	LISTENER_METRICS, /* not for sandboxes, so no worker has it */
};

struct listener_spec {
	enum listener_kind kind;
	const char *address;         /* canonical: "127.0.0.1:3128", or "unix:" and an absolute path */
	const char *unix_path;       /* NULL for TCP */
	struct endpoint endpoint;    /* for TCP */
	const struct sandbox *owner; /* NULL if it is shared */
	const char *source;          /* "keymoat.yaml:8" */
};

/* A header to add, with the value between two texts. */
struct injection {
	struct place place;
	struct slice before, after;
};

/* Says where a value comes from and where it may go. The policy never holds the value. */
struct secret_spec {
	const char *name; /* the variable that the sandbox sees */
	size_t index;     /* in policy.secrets */
	struct source_spec from;
	struct places places;           /* its `in` */
	struct places known_places;     /* all in which its service takes a credential */
	const struct injection *inject; /* NULL unless it is added where its placeholder is absent */
	bool allows_foreign;
	const struct rule_set *to;
	/* Where several uses know it, the `places` and `to` of each: a place holds only on those. */
	const struct secret_spec *by_use;
	size_t by_use_count;
	const struct shape *shape;                 /* of its placeholders; NULL for keymoat's own */
	const struct service_spec *service;        /* the first that knows the variable, or NULL */
	bool has_own_from, has_own_to, has_own_in; /* written in the file, so no service changes them */
	const char *source;                        /* "keymoat.yaml:12" */
	bool is_login; /* `from` is one of the service's, since the variable is not set */
	bool withheld; /* a private daemon's sandbox does not hold it, so it is never read */
};

/* What becomes of a call that no rule names. */
enum sandbox_mode {
	MODE_ENFORCE,
	MODE_ASK,
	MODE_LEARN,
};

struct sandbox {
	const char *name;
	size_t index; /* in policy.sandboxes, or past its end if it was made at run time */
	struct dynamic_sandbox *dynamic; /* NULL unless it was */
	const struct policy *policy;
	const struct sandbox *parent; /* NULL for most; a call needs its leave too, and its parent's */
	struct slice labels;          /* a JSON object of strings, or empty */
	uint64_t generation;
	const struct secret_spec *const *secrets; /* as its services define them: compare by index */
	size_t secret_count;
	const struct service_use *const *uses;
	size_t use_count;
	/* Those of its uses, and the optional ones of the services that know its secrets. */
	const struct capture *const *captures;
	size_t capture_count;
	struct limits limits;
	enum sandbox_mode mode;
	struct rule_sets allow, ask, deny; /* with what it extends */
	struct binding_sets bindings;
	const struct sandbox *const *extended; /* those that its `extends` names */
	size_t extended_count;
	const struct rule_set *own_allow; /* NULL if it adds none */
	bool is_template;                 /* extended, and with no listener or source */
	const char *source;               /* "keymoat.yaml:20" */
};

struct timeouts {
	int64_t head, origin, idle, ask;
};

/* The `audit` key. Zero is no limit. */
struct retention_spec {
	uint64_t max_size;
	int64_t keep;
	bool drops_oldest;
};

struct network_list {
	const struct network *networks;
	size_t count;
};

struct upstream_spec {
	const struct endpoint *resolvers; /* with ports; none means the system's */
	size_t resolver_count;
	const char *const *ca_paths; /* absolute */
	size_t ca_count;
	const struct origin *proxy;       /* the parent; NULL for none */
	struct secret_spec *proxy_auth;   /* no sandbox can hold it; NULL for none */
	struct pattern_map hosts;         /* of struct fixed_host */
	struct pattern_map private_names; /* of struct network_list */
};

struct policy {
	char digest[17];   /* names this policy in records: hexadecimal, from SHA-256 of its input */
	const char *state; /* absolute; NULL for the default folder */
	unsigned workers;  /* 0 for one per core */
	struct timeouts timeouts;
	struct word_list on_ask; /* the command that is told of each held call; may be empty */
	struct retention_spec audit;
	/* By sandbox name, its first `struct grant`. A daemon lends it, and it changes; else NULL. */
	const struct table *grants;
	struct upstream_spec upstream;
	struct metered_routes metered;
	struct binding_sets providers; /* of every service in the catalogue, for their `prompts` */
	const struct service_spec **hosted_providers; /* those that have `model_hosts` */
	size_t hosted_provider_count;
	const struct listener_spec *listeners; /* shared ones and the sandboxes' own */
	size_t listener_count;
	const struct secret_spec *secrets;
	size_t secret_count;
	const struct secret_spec *const *sources; /* by index: the secrets, then upstream.proxy_auth */
	size_t source_count;
	const struct sandbox *sandboxes;
	size_t sandbox_count;
	const struct sandbox *private_sandbox; /* the one that an overlay names, or NULL */
	const char *services_folder;           /* the user's; may be missing, or NULL */
	const struct service_spec *services;   /* by name; only policy_load_catalogue() lists them */
	size_t service_count;
	struct word_list service_names; /* of every service, whether or not it is used */

	struct list dynamic; /* the sandboxes made at run time, which the arrays above leave out */
	bool *dynamic_places;
	size_t next_place;

	struct store store;
	struct table sandbox_names, sandbox_sources, listener_addresses;
	struct table alias_names, alias_addresses;
	bool source_prefixes[128 + 1]; /* the lengths that occur in `sandbox_sources` */
};

void policy_free(struct policy *policy);
DEFINE_RELEASE(policy_release, struct policy, policy_free)

/* Each takes constant time, and gives NULL if there is none. */
const struct sandbox *policy_sandbox(const struct policy *policy, struct slice name);
const struct sandbox *policy_sandbox_at(const struct policy *policy, const struct address *source);
const struct listener_spec *policy_listener_at(const struct policy *policy,
                                               const struct endpoint *endpoint);

/* As policy_sandbox(), for a name that a person typed: the error gives the nearest one. */
MUST_USE const struct sandbox *policy_find_sandbox(const struct policy *policy, struct slice name,
                                                   struct error *error);

/* As the file spells it. */
const char *sandbox_mode_name(enum sandbox_mode mode);

MUST_USE bool sandbox_check_name(struct slice name, struct error *error);

/* The name of the key: "proxy". */
const char *listener_kind_name(enum listener_kind kind);
