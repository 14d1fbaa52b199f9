/* Recognizes ids, such as numbers and hashes, in paths and host names. */
#pragma once

#include "base/buffer.h"

/* Adds a path, as a rule spells it, with a star for each id in it. */
void ids_fold(struct buffer *out, struct slice path);

/* Whether each id in a folded path follows a name, as in /issues/42. */
bool ids_follow_names(struct slice folded);

/* Whether a label of this host looks like data, and not like a name that someone chose. */
bool ids_host_holds_data(struct slice host);
