#include "daemon/worker/core/lookups.h"

#include "base/memory.h"
#include "policy/net/alias.h"

#include <stdlib.h>

struct lookup {
	struct host name;
	struct address address;
};

const struct address *lookups_add(struct lookups *lookups, const struct sandbox *sandbox,
                                  const struct host *name)
{
	struct lookup *lookup = table_get(&lookups->by_name, host_slice(name));

	if (!lookup && lookups->by_name.count < LOOKUPS_MAX) {
		lookup = NEW(struct lookup);
		lookup->name = *name;
		lookup->address = alias_for_lookup(sandbox, name, &lookups->by_address);
		table_put(&lookups->by_name, host_slice(&lookup->name), lookup);
		table_put(&lookups->by_address, KEY_OF(lookup->address), lookup);
	}
	return lookup ? &lookup->address : NULL;
}

const struct host *lookups_name(const struct lookups *lookups, const struct address *address)
{
	const struct lookup *lookup = table_get(&lookups->by_address, KEY_OF(*address));

	return lookup ? &lookup->name : NULL;
}

void lookups_release(struct lookups *lookups)
{
	struct lookup *lookup;

	TABLE_EACH (lookup, &lookups->by_name)
		free(lookup);
	table_release(&lookups->by_name);
	table_release(&lookups->by_address);
}
