/* Uses a login on this machine as the source of a secret whose variable is not set. A login belongs
 * to one service, so it is used only if the secret can go nowhere else. */
#pragma once

#include "policy/file/loader.h"

/* Call it after the sandboxes have been read. */
MUST_USE bool defaults_apply(struct loader *loader);
