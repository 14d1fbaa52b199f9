/* The spellings in which an origin may show a secret. The scanner also finds them escaped. */
#pragma once

#include "base/slice.h"

/* The form lasts for this call. */
typedef void form_visitor(struct slice form, void *context);

/* Raw, hexadecimal, JSON, and base64 at each alignment, which covers Basic. */
void forms_visit(struct slice value, form_visitor *visit, void *context);
