/*
 * A loaded configuration. It owns everything that it points to. After loading, only the functions
 * of dynamic_sandbox.h change it.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/list.h"
#include "base/table.h"
#include "policy/sandboxes/sandbox_spec.h"

enum {
	POLICY_WORKERS_MAX = 64,
	POLICY_ANCESTORS_MAX = 8,
	POLICY_SECRET_NAME_MAX = 255,
	POLICY_SECRET_PLACES_MAX = 64,
	POLICY_PROJECT_PATHS_MAX = 256,
	POLICY_RULE_LISTS_MAX = 256, /* the most allow, ask or deny lists that one sandbox combines */
};

/* A sandbox that was created at run time. See dynamic_sandbox.h. */
struct dynamic_sandbox {
	struct sandbox sandbox; /* its index is below `sandbox_count` + DYNAMIC_SANDBOXES_MAX */
	struct sandbox_spec spec;
	/* a JSON array of the ancestors' names in the file, nearest first; or empty */
	struct slice ancestors;
	struct listener_spec *listeners; /* one for each item of `spec.listen` */
	struct network *sources;         /* one for each item of `spec.sources` */
	size_t child_count;
	struct link link;   /* in policy.dynamic, where a parent comes before its children */
	struct arena arena; /* holds everything that is freed with the sandbox */
};

void dynamic_sandbox_free(struct dynamic_sandbox *dynamic);

struct timeouts {
	int64_t head, origin, idle, ask;
};

/* The long-running command that decides held calls. */
struct decider_spec {
	struct word_list command; /* empty if there is none */
	int64_t timeout;          /* for each answer */
};

/* The `audit` key. Zero means no limit. */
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
	const struct origin *proxy; /* the parent proxy; NULL for none */
	/* the parent proxy's password, or NULL; no sandbox can hold it */
	struct secret_spec *proxy_auth;
	struct pattern_map hosts;         /* of struct fixed_host */
	struct pattern_map private_names; /* of struct network_list */
};

struct policy {
	char digest[17];   /* identifies the policy in records: a hex prefix of its input's SHA-256 */
	const char *state; /* absolute; NULL for the default folder */
	unsigned workers;  /* 0 for one per core */
	struct timeouts timeouts;
	struct word_list on_ask; /* the command that runs for each held call; may be empty */
	struct decider_spec decider;
	struct retention_spec audit;
	/*
	 * Maps a sandbox's name to its first grant. A daemon owns and changes the table. NULL outside a
	 * daemon.
	 */
	const struct table *grants;
	struct upstream_spec upstream;
	struct metered_routes metered;
	struct binding_sets providers; /* of every service in the catalogue, for their `prompts` */
	const struct service_spec **hosted_providers; /* the services that have `model_hosts` */
	size_t hosted_provider_count;
	const struct listener_spec *listeners; /* shared ones and the sandboxes' own */
	size_t listener_count;
	const struct secret_spec *secrets;
	size_t secret_count;
	const struct secret_spec *const *sources; /* by index: the secrets, then upstream.proxy_auth */
	size_t source_count;
	const struct sandbox *sandboxes;
	size_t sandbox_count;
	struct tool_list tools;
	const struct sandbox *private_sandbox; /* the sandbox that the overlay names, or NULL */
	const char *services_folder;           /* the user's service files; may not exist, or be NULL */
	bool names_services;                   /* the file has the key `services` */
	const struct service_spec *services; /* sorted by name; only policy_load_catalogue() fills it */
	size_t service_count;
	struct word_list service_names; /* of every service, whether or not it is used */
	struct word_list included;      /* the files of `include`, and the folders that it searches */
	struct word_list project_paths; /* the paths that the project's file names */

	struct list dynamic; /* the sandboxes created at run time, which are not in the arrays above */
	/* Which indexes after `sandbox_count` the dynamic sandboxes occupy. */
	bool *used_slots;
	size_t next_slot;

	struct store store;
	struct table sandbox_names, sandbox_sources, listener_addresses;
	struct table alias_names, alias_addresses;
	bool source_prefixes[128 + 1]; /* the prefix lengths that occur in `sandbox_sources` */
};

void policy_free(struct policy *policy);
DEFINE_RELEASE(policy_release, struct policy, policy_free)

/* These lookups take constant time, and return NULL if there is no match. */
const struct sandbox *policy_sandbox(const struct policy *policy, struct slice name);
const struct sandbox *policy_sandbox_at(const struct policy *policy, const struct address *source);
const struct listener_spec *policy_listener_at(const struct policy *policy,
                                               const struct endpoint *endpoint);

/* Like policy_sandbox(), for a name that a person typed. The error suggests the nearest name. */
MUST_USE const struct sandbox *policy_find_sandbox(const struct policy *policy, struct slice name,
                                                   struct error *error);

/* These iterate over the file's items and then the dynamic ones. Pass NULL to get the first. */
const struct sandbox *policy_next_sandbox(const struct policy *policy, const struct sandbox *last);
const struct listener_spec *policy_next_listener(const struct policy *policy,
                                                 const struct listener_spec *last);

#define POLICY_EACH_SANDBOX(item, policy)                                                          \
	for (const struct sandbox *(item) = NULL; ((item) = policy_next_sandbox((policy), (item)));)

#define POLICY_EACH_LISTENER(item, policy)                                                         \
	for (const struct listener_spec *(item) = NULL;                                                \
	     ((item) = policy_next_listener((policy), (item)));)
