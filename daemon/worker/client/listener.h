/* What the clients of a listening socket need to know about it. listeners.h owns the sockets. */
#pragma once

#include "daemon/worker/core/tenant.h"

struct listener {
	enum listener_kind kind;
	const struct sandbox *owner; /* NULL if sandboxes share it */
	bool gone;                   /* it will be freed once its clients are closed */
	struct address gateway;      /* the address in DNS answers; zero for the one that was queried */
	char *run;                   /* NULL unless it is in a sandbox's network namespace */
};

/* The tenant that owns the listener, or else the source address. NULL if there is none. */
static inline struct tenant *listener_tenant(const struct listener *listener,
                                             const struct tenants *tenants,
                                             const struct address *source)
{
	const struct sandbox *sandbox = listener->owner;

	if (!sandbox && source->family != ADDRESS_NONE)
		sandbox = policy_sandbox_at(tenants->snapshot->policy, source);
	return sandbox ? tenant_find(tenants, slice_of(sandbox->name)) : NULL;
}
