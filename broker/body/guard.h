/*
 * The check of a request's body for foreign credentials. Web frameworks merge the parameters of a
 * query, a form, a multipart body and a JSON body, and many ignore the body's type. So a place's
 * name is looked for in every format that could bring it to the server.
 */
#pragma once

#include "base/fields.h"
#include "broker/filter.h"
#include "broker/secret_set.h"

/* What a request's head says of its body. All is borrowed. */
struct body_head {
	struct slice method;
	struct fields fields;
	uint64_t length; /* 0 if it is not known */
};

/* Whether a server could find one of these secrets' places in such a body. */
bool body_guard_is_needed(const struct secret_set *local, const struct body_head *head);

/*
 * A filter that changes no byte, and refuses before it passes on the last one. It copies what it
 * needs, so it can outlast a reload. NULL if the head makes the body unreadable; `*cause` says why.
 */
MUST_USE struct filter *body_guard_new(const struct secret_set *local, const struct body_head *head,
                                       const char **cause);

/* As the filter's `feed` or, for NULL, its `finish`, for bytes that are held elsewhere. */
MUST_USE enum reason body_guard_read(struct filter *guard, const struct slice *data);
