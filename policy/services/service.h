/* A service from the catalogue, and a sandbox's use of it. The policy owns all of these. */
#pragma once

#include "policy/inspect/binding.h"
#include "policy/inspect/fetches.h"
#include "policy/inspect/metered.h"
#include "policy/packages/package_rules.h"
#include "policy/secrets/login.h"
#include "policy/secrets/secret_spec.h"
#include "policy/services/mirror.h"

#define SERVICE_WRITE_SUFFIX "-write"

enum route_kind {
	ROUTE_READ,
	ROUTE_DOWNLOADS,
	ROUTE_ANONYMOUS,  /* allowed like ROUTE_READ, but gets none of the service's secrets */
	ROUTE_WRITE,      /* allowed only by NAME-write */
	ROUTE_WRITE_ONLY, /* excluded from NAME, but not from NAME-write */
	ROUTE_EXCEPT,     /* excluded from both */
	ROUTE_LOGINS,     /* excluded from both, and from the secrets' `to` */
	ROUTE_KIND_COUNT
};

/* A rule as it is written in a service file. For a mirror, it has a path and no host. */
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

/* Whether a service's definition applies to a secret that has its own `to` in the configuration. */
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

/* An answer that carries a new credential, as a service file describes it. */
struct capture_spec {
	const char *name;
	struct routes from, to;
	struct places take, places; /* where the token is in the answer, and in later calls */
	bool is_optional;           /* the route has other purposes, so its answer may have no token */
};

struct capture_specs {
	const struct capture_spec *items;
	size_t count;
};

/* A capture_spec, applied to the hosts of one use. */
struct capture {
	const char *identity; /* what its placeholders are bound to */
	const struct rule_set *from;
	struct places take;
	bool is_optional;
	const struct secret_spec *secret; /* with no source and no index */
};

enum mirror_source {
	MIRROR_NAMED, /* only SERVICE@HOST can name a mirror */
	MIRROR_FROM_NPM,
	MIRROR_FROM_APT,
	MIRROR_FROM_CONDA,
};

/*
 * The hosts and paths that may follow the @ in SERVICE@HOST, without the scheme. If `allowed` is
 * empty, everything that is not refused is allowed.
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
		bool has_http; /* a mirror that is named without a scheme gets HTTP as well as HTTPS */
		enum mirror_source from;
		const char *variable; /* the first of `variables`, or NULL */
		struct variable_names variables;
		struct routes routes[ROUTE_KIND_COUNT];
		struct capture_specs captures;
		struct mirror_address address;
		struct routes prompts, metered[METER_KIND_COUNT];
	} mirror;
	/* `keymoat agent` offers the service to a project with one of these files, with a secret. */
	struct {
		struct word_list files, secrets;
	} offer;
	struct capture_specs captures;
	/* of NAME and of NAME-write; NULL for none */
	const struct binding_set *bindings, *write_bindings;
	struct names model_hosts; /* patterns for the hosts on which a user can name a mirror */
	struct fetches fetches;
	struct routes metered[METER_KIND_COUNT];
	const struct service_secret *secrets;
	size_t secret_count;
};

/* One item of `use`. Sandboxes that write the same share it. */
struct service_use {
	const char *text;   /* "npm-write@mirror.example" */
	const char *source; /* where it is first written */
	const struct service_spec *service;
	bool writes;
	const struct mirror *mirrors; /* none if it uses the service's own hosts */
	size_t mirror_count;
	/* Mirrors in the user's settings, used besides the service's own hosts. They only add rules. */
	const struct mirror *extra_mirrors;
	size_t extra_mirror_count;
	const struct rule_set *rules;
	const struct rule_set *anonymous;   /* the rules whose calls should get no secret */
	const struct binding_set *bindings; /* NULL for none */
	const struct registry *registries;  /* NULL unless it is npm or pypi */
	const struct capture *captures;
	size_t capture_count;
};

/* Returns the kind's key in a service file, such as "write_only". */
const char *route_kind_name(enum route_kind kind);

/* Returns "npm", "apt" or "conda", or NULL for MIRROR_NAMED. */
const char *mirror_source_name(enum mirror_source source);

/* Drops a final -write from a name, and says whether there was one. */
bool service_take_write_suffix(struct slice *name);

/* Returns the routes of one kind: the mirror's if the use has a mirror, or else the service's. */
const struct routes *service_routes(const struct service_use *use, enum route_kind kind);

struct capture_specs service_captures(const struct service_use *use);

/*
 * Whether the secret may go to this mirror. npm's settings can name several registries, and the
 * token for the main one must not go to another company's.
 */
bool service_mirror_gets_secret(const struct service_use *use, const struct mirror *mirror);

/* Returns NULL if the service defines no secret with this name. */
const struct service_secret *service_find_secret(const struct service_spec *service,
                                                 const char *name);

/*
 * Returns the service's definition of a secret, if it applies in a sandbox with this use; or NULL.
 */
const struct service_secret *service_describe_secret(const struct service_use *use,
                                                     const struct secret_spec *secret);
