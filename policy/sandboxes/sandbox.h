/* A sandbox and its listeners, as a loaded policy holds them. */
#pragma once

#include "policy/sandboxes/limits.h"
#include "policy/sandboxes/setting.h"
#include "policy/sandboxes/tool.h"
#include "policy/services/service.h"

enum {
	POLICY_SANDBOX_NAME_MAX = 63
};

enum listener_kind {
	LISTENER_PROXY,
	LISTENER_TRANSPARENT,
	LISTENER_DNS,
	LISTENER_METRICS, /* the keeper serves it, and no worker does */
};

struct listener_spec {
	enum listener_kind kind;
	const char *address;         /* canonical: "127.0.0.1:3128", or "unix:" and an absolute path */
	const char *unix_path;       /* NULL for TCP */
	struct endpoint endpoint;    /* for TCP */
	const struct sandbox *owner; /* NULL if it is shared */
	const char *source;          /* "keymoat.yaml:8" */
};

struct sandbox {
	const char *name;
	size_t index; /* in policy.sandboxes, or past its end for a dynamic sandbox */
	struct dynamic_sandbox *dynamic; /* NULL for a sandbox in the file */
	const struct policy *policy;
	/* The parent sandbox, and each one above it, must also allow a call. NULL if there is none. */
	const struct sandbox *parent;
	struct slice labels; /* a JSON object of strings, or empty */
	uint64_t generation;
	/* These may be copies that are adapted to the sandbox's services, so compare them by index. */
	const struct secret_spec *const *secrets;
	size_t secret_count;
	const struct service_use *const *uses;
	size_t use_count;
	/* The captures of its uses, and the optional ones of the services that define its secrets. */
	const struct capture *const *captures;
	size_t capture_count;
	struct limits limits;
	struct settings settings;
	enum sandbox_mode mode;            /* from `settings` */
	struct rule_sets allow, ask, deny; /* including the rules of the sandboxes that it extends */
	struct rule_sets quiet;            /* each of these sets is in `deny` too */
	struct binding_sets bindings;
	struct package_rule_sets packages;
	struct tool_list tools;                /* each has an entry in `bindings` */
	const struct sandbox *const *extended; /* the sandboxes that its `extends` names */
	size_t extended_count;
	const struct rule_set *own_allow; /* its own `allow` list; NULL if that is empty */
	bool is_template;   /* another sandbox extends it, and it has no listener or source */
	const char *source; /* "keymoat.yaml:20" */
};

/* Whether the sandbox or an ancestor has a `quiet` rule that is written as `text`. */
bool sandbox_has_quiet_rule(const struct sandbox *sandbox, struct slice text);

MUST_USE bool sandbox_check_name(struct slice name, struct error *error);

/* Returns the kind's key in the configuration, such as "proxy". */
const char *listener_kind_name(enum listener_kind kind);
