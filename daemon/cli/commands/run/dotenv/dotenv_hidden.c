#include "daemon/cli/commands/run/dotenv/dotenv_hidden.h"

#include "daemon/cli/commands/run/dotenv/dotenv_offers.h"
#include "daemon/inspect/leak/leak_values.h"

enum {
	HIDDEN_MAX = 64 * 1024 /* the scanner takes a few hundred times as much */
};

void dotenv_hidden_share(struct run *run)
{
	const struct sandbox *sandbox = run->snapshot->policy->private_sandbox;
	SCOPED(buffer_release) struct buffer hidden = {.limit = HIDDEN_MAX, .sensitive = true};
	size_t length = 0; /* of the whole pairs */

	if (settings_leaks(run->settings) == LEAKS_OFF)
		return;
	for (const struct dotenv_file *file = run->dotenv->files; file; file = file->next) {
		for (const struct found_secret *found = file->secrets; found; found = found->next) {
			/* A brokered value is one of the sandbox's secrets. */
			if (!file->is_redacted || !leak_value_is_searched(found->value) ||
			    dotenv_offers_find_brokered(sandbox, found) < sandbox->secret_count)
				continue;
			buffer_add_counted(&hidden, found->name.length ? found->name : SLICE("COMMENT"), 4);
			buffer_add_counted(&hidden, found->value, 4);
			length = hidden.overflowed ? length : buffer_length(&hidden);
		}
	}
	if (hidden.overflowed)
		notice("the project's hidden values are over 64 KiB; `leaks` searches only for the first");
	secret_assign(&run->snapshot->hidden, slice_head(buffer_slice(&hidden), length));
}
