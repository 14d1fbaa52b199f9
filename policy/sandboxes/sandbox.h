/* A sandbox and its listeners, as a loaded policy holds them. */
#pragma once

#include "policy/sandboxes/allowance.h"
#include "policy/services/service.h"

enum {
	POLICY_SANDBOX_NAME_MAX = 63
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

/* As the file spells it. */
const char *sandbox_mode_name(enum sandbox_mode mode);

MUST_USE bool sandbox_check_name(struct slice name, struct error *error);

/* The name of the key: "proxy". */
const char *listener_kind_name(enum listener_kind kind);
