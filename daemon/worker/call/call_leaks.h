/* Applies `leaks` to a call's head and record. leaks_flag.h and leaks_refuse.h search its body. */
#pragma once

#include "daemon/wire/failure.h"
#include "daemon/wire/http/message.h"

struct call;

/* Searches the head. False if the call must be refused. */
MUST_USE bool call_leaks_begin(struct call *call, struct failure *failure);

/* Searches the request's trailers. False if the call must be refused. */
MUST_USE bool call_leaks_check_trailers(struct call *call, const struct fields *trailers,
                                        struct failure *failure);

/* Returns `text`, which may be JSON, with each match masked. Use it on what goes into the log. */
struct slice call_leaks_mask(struct call *call, struct slice text);

/* Returns the search of the call's body, which the first use begins. */
struct body_search *call_leaks_body(struct call *call);

/* Sets the failure for the first leak, and returns false. */
bool call_leaks_fail(const struct call *call, struct failure *failure);

/* After a reload. False if a body that was not held back must now be. */
MUST_USE bool call_leaks_review(struct call *call, struct failure *failure);

/* Puts the findings into the record. May be called twice. */
void call_leaks_conclude(struct call *call);

void call_leaks_release(struct call *call);
