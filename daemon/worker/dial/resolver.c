#include "daemon/worker/dial/resolver.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "daemon/io/socket.h"
#include "daemon/worker/core/quota.h"
#include "daemon/worker/core/tenant.h"
#include "policy/decide/address_guard.h"

#include <ares.h>
#include <event2/event.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	CACHED_MAX = 4096,
	ASKED_MAX = 4096,
	ASKED_BY_ONE_MAX = 256,
	TRY_MILLISECONDS = 1000,
	TRIES = 3
};

/* Older headers lack this option, and older libraries ignore it. */
#ifndef ARES_OPT_QUERY_CACHE
#define ARES_OPT_QUERY_CACHE (1 << 21)
#endif

/* The minimum also limits how much a sandbox can signal by looking up one name repeatedly. */
#define CACHE_TIME_MIN MINUTE
#define CACHE_TIME_MAX HOUR

/* The cache's key. It includes the sandbox, or timing would reveal which names others have used. */
struct question {
	const struct budget *asker;
	char host[HOST_LENGTH_MAX + sizeof "."]; /* with the final dot, and zeros after it */
};

struct name {
	struct resolver *resolver;
	struct link link; /* on `asked` or `cached` */
	struct question question;
	struct answer answer;
	const char *cause;
	int64_t expires;
	struct list lookups;
};

struct server_socket {
	struct resolver *resolver;
	int fd;
	struct watch reading, writing;
	struct task read, write;
	struct link link;
};

struct resolver {
	ares_channel channel;
	char *servers;
	struct hosts_file hosts;
	struct table names;
	struct list asked, cached, sockets;
	struct timer timer;
};

static void set_timer(struct resolver *resolver)
{
	struct timeval wait;

	if (ares_timeout(resolver->channel, NULL, &wait))
		timer_set(&resolver->timer, wait.tv_sec * SECOND + wait.tv_usec / 1000 + 1);
}

static void process(struct resolver *resolver, int readable, int writable)
{
	ares_process_fd(resolver->channel, readable, writable);
	set_timer(resolver);
}

static void on_timer(struct timer *timer)
{
	process(CONTAINER_OF(timer, struct resolver, timer), ARES_SOCKET_BAD, ARES_SOCKET_BAD);
}

static void on_readable(struct task *task)
{
	struct server_socket *socket = CONTAINER_OF(task, struct server_socket, read);

	process(socket->resolver, socket->fd, ARES_SOCKET_BAD);
}

static void on_writable(struct task *task)
{
	struct server_socket *socket = CONTAINER_OF(task, struct server_socket, write);

	process(socket->resolver, ARES_SOCKET_BAD, socket->fd);
}

static void on_socket_state(void *context, ares_socket_t fd, int readable, int writable)
{
	struct resolver *resolver = context;

	LIST_EACH (old, struct server_socket, link, &resolver->sockets) {
		if (old->fd != fd)
			continue;
		watch_stop(&old->reading);
		watch_stop(&old->writing);
		task_cancel(&old->read);
		task_cancel(&old->write);
		list_remove(&old->link);
		free(old);
	}
	if (!readable && !writable)
		return;
	struct server_socket *socket = NEW(struct server_socket);
	*socket =
		(struct server_socket){resolver, fd, .read.run = on_readable, .write.run = on_writable};
	list_append(&resolver->sockets, &socket->link);
	if (readable)
		watch_start(&socket->reading, fd, EV_READ, &socket->read);
	if (writable)
		watch_start(&socket->writing, fd, EV_WRITE, &socket->write);
}

static struct slice key_of(const struct question *question)
{
	return slice_make(question, offsetof(struct question, host) + strlen(question->host));
}

static void name_free(struct name *name)
{
	table_remove(&name->resolver->names, key_of(&name->question));
	list_remove(&name->link);
	free(name);
}

/* Returns the answer's TTL. IPv4 and IPv6 each get half the room, so that both are kept. */
static int64_t read_answer(const struct ares_addrinfo *result, struct answer *answer)
{
	size_t of_family[ADDRESS_V6 + 1] = {0};
	int64_t lifetime = CACHE_TIME_MAX;

	for (const struct ares_addrinfo_node *node = result->nodes; node; node = node->ai_next) {
		struct sockaddr_storage storage = {0};
		memcpy(&storage, node->ai_addr, size_min(node->ai_addrlen, sizeof storage));
		struct address address = socket_endpoint_of(&storage).address;
		if (address.family == ADDRESS_NONE || of_family[address.family]++ >= ANSWER_MAX / 2)
			continue;
		answer->addresses[answer->count++] = address;
		if (node->ai_ttl * SECOND < lifetime)
			lifetime = node->ai_ttl * SECOND;
	}
	return lifetime;
}

static void fill(struct lookup *lookup, const struct name *name)
{
	list_remove(&lookup->link);
	lookup->answer = name->answer;
	failure_set(&lookup->failure, REASON_RESOLVE_FAILED, name->cause);
}

static void on_answer(void *context, int status, int timeouts, struct ares_addrinfo *result)
{
	struct name *name = context;
	struct resolver *resolver = name->resolver;
	int64_t lifetime = result ? read_answer(result, &name->answer) : 0;
	bool is_absent = status == ARES_SUCCESS || status == ARES_ENOTFOUND || status == ARES_ENODATA;

	(void)timeouts;
	if (result)
		ares_freeaddrinfo(result);
	/* The name stays in `asked`. The code that cancelled the query will repeat it or free it. */
	if (status == ARES_ECANCELLED || status == ARES_EDESTRUCTION)
		return;
	name->cause = is_absent ? "it has no address" : "the name servers gave no answer";
	LIST_EACH (lookup, struct lookup, link, &name->lookups) {
		fill(lookup, name);
		task_schedule(lookup->task);
	}
	if (!name->answer.count && !is_absent) {
		name_free(name);
		return;
	}
	name->expires =
		loop_now() + (name->answer.count && lifetime > CACHE_TIME_MIN ? lifetime : CACHE_TIME_MIN);
	list_append(&resolver->cached, &name->link);
	if (resolver->cached.count > CACHED_MAX)
		name_free(LIST_ITEM(resolver->cached.first, struct name, link));
}

/* on_answer() may run, and free the name, before this returns. */
static void ask(struct name *name)
{
	/* Sorting would connect a socket to each address, before the guard has seen it. */
	const struct ares_addrinfo_hints hints = {.ai_flags = ARES_AI_NOSORT, .ai_family = AF_UNSPEC};
	struct resolver *resolver = name->resolver;

	name->answer.count = 0;
	ares_getaddrinfo(resolver->channel, name->question.host, NULL, &hints, on_answer, name);
	set_timer(resolver);
}

/* c-ares cannot cancel a single query, so each sandbox may have only so many in progress. */
static bool has_room(const struct resolver *resolver, const struct budget *asker,
                     struct failure *failure)
{
	size_t count = 0;

	LIST_EACH (name, struct name, link, &resolver->asked)
		count += name->question.asker == asker;
	return (count < ASKED_BY_ONE_MAX && resolver->asked.count < ASKED_MAX) ||
	       failure_set(failure, REASON_RESOLVE_FAILED, "too many names are being resolved");
}

void resolver_find(struct resolver *resolver, const struct permit *permit,
                   const struct tenant *tenant, struct task *task, struct lookup *lookup)
{
	const struct origin *parent = permit_parent(permit);
	const struct host *host = parent ? &parent->host : &permit->target->origin.host;
	struct question question = {.asker = tenant->budget};

	/* Without the final dot, c-ares tries search suffixes whatever its flags say. */
	snprintf(question.host, sizeof question.host, "%s.", host->text);
	struct name *name = table_get(&resolver->names, key_of(&question));

	*lookup = (struct lookup){.task = task};
	if (hosts_file_find(&resolver->hosts, host, &lookup->answer))
		return;
	if (name && name->expires && name->expires <= loop_now())
		name_free(STEAL(name));
	if (name && name->expires) {
		fill(lookup, name);
	} else if (name) {
		list_append(&name->lookups, &lookup->link);
	} else if (has_room(resolver, tenant->budget, &lookup->failure) &&
	           (parent || quota_charge_name(tenant, permit, &lookup->failure))) {
		name = NEW(struct name);
		*name = (struct name){.resolver = resolver, .question = question};
		table_put(&resolver->names, key_of(&name->question), name);
		list_append(&resolver->asked, &name->link);
		list_append(&name->lookups, &lookup->link);
		ask(name);
	}
}

void resolver_configure(struct resolver *resolver, const char *servers, struct slice hosts_file)
{
	hosts_file_load(&resolver->hosts, hosts_file);
	if (resolver->servers && strcmp(resolver->servers, servers) == 0)
		return;
	free(resolver->servers);
	resolver->servers = slice_duplicate(slice_of(servers));

	ares_cancel(resolver->channel);
	if (ares_set_servers_ports_csv(resolver->channel, servers) != ARES_SUCCESS) {
		notice("cannot use the name servers %s", servers);
		ares_set_servers_ports(resolver->channel, NULL);
	}
	LIST_EACH (name, struct name, link, &resolver->cached)
		name_free(name);
	LIST_EACH (name, struct name, link, &resolver->asked)
		ask(name);
}

struct resolver *resolver_new(struct error *error)
{
	struct resolver *resolver = NEW(struct resolver);
	char servers_only[] = "b";
	/*
	 * Since 1.31, c-ares has a cache of its own, which all sandboxes would share. A qcache_max_ttl
	 * of zero turns it off. A library that is newer than the headers reads that field past the end
	 * of the structure, so zeros follow it.
	 */
	struct {
		struct ares_options options;
		unsigned later_fields[16];
	} padded = {.options = {
					.flags = ARES_FLAG_NOSEARCH | ARES_FLAG_NOALIASES | ARES_FLAG_EDNS,
					.timeout = TRY_MILLISECONDS,
					.tries = TRIES,
					.lookups = servers_only,
					.sock_state_cb = on_socket_state,
					.sock_state_cb_data = resolver,
				}};
	int status =
		ares_init_options(&resolver->channel, &padded.options,
	                      ARES_OPT_FLAGS | ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_LOOKUPS |
	                          ARES_OPT_SOCK_STATE_CB | ARES_OPT_QUERY_CACHE);

	if (status != ARES_SUCCESS) {
		error_set(error, "cannot set up the resolver: %s", ares_strerror(status));
		free(resolver);
		return NULL;
	}
	timer_init(&resolver->timer, on_timer);
	return resolver;
}

void resolver_free(struct resolver *resolver)
{
	if (!resolver)
		return;
	ares_destroy(resolver->channel);
	LIST_EACH (name, struct name, link, &resolver->asked)
		name_free(name);
	LIST_EACH (name, struct name, link, &resolver->cached)
		name_free(name);
	table_release(&resolver->names);
	hosts_file_release(&resolver->hosts);
	timer_release(&resolver->timer);
	free(resolver->servers);
	free(resolver);
}
