/*
 * Lists the forms of a secret: the encodings in which an origin might echo it. The scanner also
 * finds each form with any of its characters escaped.
 */
#pragma once

#include "base/slice.h"

/* The form is valid only during the call. */
typedef void form_visitor(struct slice form, void *context);

/* Visits the value raw, in hexadecimal, in JSON, and in base64 at each alignment (for Basic). */
void forms_visit(struct slice value, form_visitor *visit, void *context);
