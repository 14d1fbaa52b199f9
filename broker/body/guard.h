/*
 * Checks a request's body for foreign credentials. Web frameworks merge the parameters of a query,
 * a form, a multipart body and a JSON body, and many ignore the body's type. So the guard looks for
 * each place's name in every format from which a server could read it.
 */
#pragma once

#include "base/fields.h"
#include "broker/filter.h"
#include "broker/secret_set.h"

/* What a request's head says about its body. The slices and fields are borrowed. */
struct body_head {
	struct slice method;
	struct fields fields;
	uint64_t length; /* 0 if it is not known */
};

/* Whether a server could find one of these secrets' places in such a body. */
bool body_guard_is_needed(const struct secret_set *local, const struct body_head *head);

/*
 * Returns a filter that changes nothing, and that refuses a body before passing on its last byte.
 * The filter copies what it needs, so it stays valid across a reload. If the head shows that the
 * body cannot be checked, this returns NULL and `*cause` says why.
 */
MUST_USE struct filter *body_guard_new(const struct secret_set *local, const struct body_head *head,
                                       const char **cause);

/* Checks bytes that the caller holds, without copying them. NULL for `data` ends the body. */
MUST_USE enum reason body_guard_read(struct filter *guard, const struct slice *data);

/*
 * The same, but takes only a bounded step from the front of `*data`. `*has_more` says to call it
 * again, even if no data is left.
 */
MUST_USE enum reason body_guard_step(struct filter *guard, struct slice *data, bool *has_more);

/* Makes the filter ask this function between its steps, and pause if it returns true. */
void body_guard_pause_when(struct filter *filter, bool (*must_yield)(void));
