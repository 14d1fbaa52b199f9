/* Finds the fields and parameters that tell an origin to treat a request as another method. */
#pragma once

#include "daemon/wire/http/message.h"

/* Sets `*override`, which starts empty, to the one method that the fields and the query name. */
MUST_USE bool method_override_read(const struct message *request, struct slice *override,
                                   struct failure *failure);
