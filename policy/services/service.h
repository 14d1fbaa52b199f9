/* The catalogue's entries, and a sandbox's use of one. All of it belongs to a policy. */
#pragma once

#include "policy/inspect/binding.h"
#include "policy/inspect/fetches.h"
#include "policy/inspect/metered.h"
#include "policy/secrets/login.h"
#include "policy/secrets/secret_spec.h"
#include "policy/services/mirror.h"

#define SERVICE_WRITE_SUFFIX "-write"

enum route_kind {
	ROUTE_READ,
	ROUTE_DOWNLOADS,
	ROUTE_ANONYMOUS,  /* read, and outside the `to` of the service's secrets */
	ROUTE_WRITE,      /* what the -write form adds */
	ROUTE_WRITE_ONLY, /* taken out of the reading form */
	ROUTE_EXCEPT,     /* taken out of both forms */
	ROUTE_LOGINS,     /* taken out of both forms, and of the secrets' `to` */
	ROUTE_KIND_COUNT
};

/* A rule as a service's file has it. For a mirror, it has a path and no host. */
struct route {
	const char *text;
	unsigned line;
};

struct routes {
	struct route *items;
	size_t count;
};

/* Names of variables in a sandbox. */
struct variable_names {
	const char **items;
	size_t count;
};

/* Whether a service describes a secret that has a `to` of its own in the configuration. */
enum with_own_to {
	WITH_OWN_TO_ALWAYS,
	WITH_OWN_TO_IF_USED, /* only in a sandbox that uses the service */
	WITH_OWN_TO_NEVER,
};

struct service_secret {
	const char *name;
	struct variable_names aliases; /* other variables that hold its placeholder too */
	struct routes to;              /* on the service's own hosts */
	struct places places;
	const struct shape *shape; /* NULL for keymoat's own */
	struct login login;
	enum with_own_to with_own_to;
};

/* An answer that carries a fresh credential, as a service's file has it. */
struct capture_spec {
	const char *name;
	struct routes from, to;
	struct places take, places; /* in the answer, and in the calls that bring it back */
	bool is_optional;           /* the call is ordinary work, whose answer may have no token */
};

struct capture_specs {
	const struct capture_spec *items;
	size_t count;
};

/* The same on the hosts of one use. */
struct capture {
	const char *identity; /* what its placeholders are bound to */
	const struct rule_set *from;
	struct places take;
	bool is_optional;
	const struct secret_spec *secret; /* with no source and no index */
};

enum mirror_source {
	MIRROR_NAMED, /* only after an @ */
	MIRROR_FROM_NPM,
	MIRROR_FROM_APT,
	MIRROR_FROM_CONDA,
};

/* What may follow the @, without its scheme. With no `allowed` patterns, all that is not refused.
 */
struct mirror_address {
	struct names allowed, refused;
	const char *hint; /* tells the user what to write; NULL if the service sets no limits */
};

struct service_spec {
	const char *name, *summary;
	const char *path; /* of the user's file; NULL if it is built in */
	bool is_model;
	struct routes routes[ROUTE_KIND_COUNT];
	struct {
		bool is_possible;
		bool has_http; /* a mirror named without a scheme gets both */
		enum mirror_source from;
		const char *variable; /* the first of `variables`, or NULL */
		struct variable_names variables;
		struct routes routes[ROUTE_KIND_COUNT];
		struct capture_specs captures;
		struct mirror_address address;
		struct routes prompts, metered[METER_KIND_COUNT];
	} mirror;
	struct capture_specs captures;
	const struct binding_set *bindings, *write_bindings; /* of each form; NULL for none */
	struct names model_hosts; /* patterns for the hosts on which a user can name a mirror */
	struct fetches fetches;
	struct routes metered[METER_KIND_COUNT];
	const struct service_secret *secrets;
	size_t secret_count;
};

/* One item of `use`. Sandboxes that write the same share it. */
struct service_use {
	const char *text;   /* "npm-write@mirror.example" */
	const char *source; /* where it first stands */
	const struct service_spec *service;
	bool writes;
	const struct mirror *mirrors; /* none on the service's own hosts */
	size_t mirror_count;
	/* Beside the service's own hosts, those in the user's settings. They only add to `rules`. */
	const struct mirror *extra_mirrors;
	size_t extra_mirror_count;
	const struct rule_set *rules;
	const struct rule_set *anonymous;   /* those of the rules that should get no secret */
	const struct binding_set *bindings; /* NULL for none */
	const struct capture *captures;
	size_t capture_count;
};

/* The key in a service's file: "write_only". */
const char *route_kind_name(enum route_kind kind);

/* "npm", "apt" or "conda"; NULL for MIRROR_NAMED. */
const char *mirror_source_name(enum mirror_source source);

/* Drops a final -write from a name, and says whether there was one. */
bool service_take_write_suffix(struct slice *name);

/* The routes of one kind that hold for this use. */
const struct routes *service_routes(const struct service_use *use, enum route_kind kind);

struct capture_specs service_captures(const struct service_use *use);

/* Among the registries in npm's settings, a token for the main one is not for another company's. */
bool service_mirror_gets_secret(const struct service_use *use, const struct mirror *mirror);

/* NULL if the service knows no such variable. */
const struct service_secret *service_find_secret(const struct service_spec *service,
                                                 const char *name);

/* What the service says of a secret in a sandbox that uses it, or NULL if it says nothing. */
const struct service_secret *service_describe_secret(const struct service_use *use,
                                                     const struct secret_spec *secret);
