/* What a call does, as an inspector read it from the request: the facts that a binding judges. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "policy/decide/reason.h"

enum intent_kind {
	INTENT_GIT,
	INTENT_GRAPHQL,
	INTENT_MCP,
	INTENT_PROVIDER, /* a prompt to a model service */
	INTENT_KIND_COUNT
};

/* Each says what its `name` is. */
enum act_kind {
	ACT_FETCH,          /* none */
	ACT_PUSH_START,     /* none: the list of refs before a push, or git's empty probe */
	ACT_PUSH,           /* the ref, in full */
	ACT_DELETE,         /* the ref */
	ACT_PUSH_OPTION,    /* the option, without its value */
	ACT_LFS_DOWNLOAD,   /* none; a look at the locks counts as one */
	ACT_LFS_UPLOAD,     /* the ref, if the client says */
	ACT_LFS_LOCK,       /* likewise */
	ACT_QUERY,          /* the operation, if it has a name */
	ACT_MUTATION,       /* one field at the root, never its alias */
	ACT_SUBSCRIPTION,   /* likewise */
	ACT_MCP_METHOD,     /* any method but tools/call; none for a reply or a bare GET or DELETE */
	ACT_MCP_TOOL,       /* the tool */
	ACT_PROVIDER_FETCH, /* the feature, such as "web_fetch"; never the address */
	ACT_KIND_COUNT
};

enum {
	ACT_NAME_MAX = 1024,
	INTENT_ACTS_MAX = 65536,
};

struct intent_act {
	enum act_kind kind;
	struct slice name;
};

/* A call passes only if each of its acts does. With its kind set, the zero intent is ready. */
struct intent {
	enum intent_kind kind;
	struct slice repo;    /* for git: "github.com/acme/app" */
	struct slice service; /* for a provider fetch: the service whose `fetches` found it */
	struct intent_act *acts;
	size_t count, capacity;
};

/* Copies the name into `arena`. False past ACT_NAME_MAX or INTENT_ACTS_MAX. */
MUST_USE bool intent_add(struct intent *intent, struct arena *arena, enum act_kind kind,
                         struct slice name);

/* The key in the file and in `detail`: "git". */
const char *intent_kind_name(enum intent_kind kind);

/* Why an act of this kind of call is refused: REASON_GIT_REF. */
enum reason intent_kind_reason(enum intent_kind kind);

/* For a person: "push refs/heads/main", "mutation addComment". */
void act_format(struct buffer *out, const struct intent_act *act);

/*
 * Writes a record's `detail`, which is empty if there is no act:
 *
 *     {"git":{"repo":"github.com/acme/app","push":["refs/heads/a"],"delete":["refs/heads/b"]}}
 *
 * An act without a name is "". Acts that do not fit are counted in "omitted", but never `decisive`,
 * which may be NULL.
 */
void intent_write_detail(struct buffer *out, const struct intent *intent,
                         const struct intent_act *decisive);

/* Whether `detail` would omit nothing. */
bool intent_fits_detail(const struct intent *intent);

/* Reads a `detail` back, into `arena`, less what was omitted. False if `detail` tells of no intent.
 */
MUST_USE bool intent_read_detail(struct slice detail, struct arena *arena, struct intent *intent);
