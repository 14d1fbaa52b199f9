/* Replaces many reads whose paths differ in one segment by one rule with a star there. */
#pragma once

#include "daemon/audit/review/suggest/wants.h"

/* Marks some of the site's wants as settled, and adds the wider wants that replace them. */
void widen_site(struct arena *arena, struct site_wants *site);
