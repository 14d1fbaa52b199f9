/* The ways in which a request tells an origin to take it for another method. */
#pragma once

#include "daemon/wire/http/message.h"

/* Sets `*override`, which starts empty, to the one method that its fields and its query name. */
MUST_USE bool method_override_read(const struct message *request, struct slice *override,
                                   struct failure *failure);
