/*
 * An intent is what a call does, as an inspector read it from the request: a list of acts, such as
 * "push refs/heads/main". The entries that cover the call rule on each act.
 */
#pragma once

#include "base/arena.h"
#include "policy/inspect/inspector_spec.h"
#include "policy/rules/rule.h"

enum {
	ACT_NAME_MAX = NAME_MATCHED_MAX,
	INTENT_ACTS_MAX = 65536,
	INTENT_ACTS_FEW = 256, /* so many can be weighed, or reported, in one step */
};

struct intent_act {
	const struct act_kind *kind;
	struct slice name;
};

/*
 * What policy_weigh_step() has learned of the acts after the first INTENT_ACTS_FEW, which saves
 * each verdict from weighing them again. Zero it when the policy changes.
 */
struct weighed_acts {
	size_t count;
	const struct intent_act *asked, *refused; /* the first of each among them, or NULL */
};

/* A call passes only if each of its acts does. Set `kind`, and zero the rest. */
struct intent {
	enum intent_kind kind;
	struct slice place;   /* optional; recorded under the `place_key`: "github.com/acme/app" */
	struct slice service; /* for a provider fetch: the service whose `fetches` found it */
	struct intent_act *acts;
	size_t count, capacity;
	struct weighed_acts weighed;
	const struct intent *next; /* what another inspector read from the same call, or NULL */
};

/* Copies the name into `arena`. Returns false beyond ACT_NAME_MAX or INTENT_ACTS_MAX. */
MUST_USE bool intent_add(struct intent *intent, struct arena *arena, const struct act_kind *kind,
                         struct slice name);

/* The intent of this kind in the list that starts with `first`, or NULL. */
const struct intent *intent_of_kind(const struct intent *first, enum intent_kind kind);

/* For a person: "push refs/heads/main", "mutation addComment". */
void act_format(struct buffer *out, const struct intent_act *act);

/* Adds the rest of the sentence that says why this entry refuses the act. */
void act_explain_refusal(struct buffer *out, const struct intent_act *act,
                         const struct rule *entry);

/*
 * Writes a record's `detail`, with a key for each intent of the list that has an act. It is empty
 * if none has:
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

/* Parses a `detail` into a list in `arena`, without its omitted acts. False if it has no act. */
MUST_USE bool intent_read_detail(struct slice detail, struct arena *arena, struct intent *intent);
