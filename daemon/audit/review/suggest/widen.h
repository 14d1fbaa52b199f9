/* Where a sandbox read many names in one place of a path, one rule with a star stands for them. */
#pragma once

#include "daemon/audit/review/suggest/wants.h"

/* Settles some of the site's wants, and adds the wide ones that take their place. */
void widen_site(struct arena *arena, struct site_wants *site);
