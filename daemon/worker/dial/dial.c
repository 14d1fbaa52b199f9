#include "daemon/worker/dial/dial.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "daemon/io/socket.h"
#include "daemon/worker/core/quota.h"
#include "daemon/worker/dial/parent.h"
#include "daemon/worker/dial/resolver.h"
#include "policy/decide/address_guard.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>

enum {
	ATTEMPT_DELAY_MILLISECONDS = 250
};

struct attempt {
	struct endpoint endpoint;
	int fd; /* -1 unless the attempt is in progress */
	struct watch watch;
};

struct dial {
	const struct permit *permit;
	const struct tenant *tenant;
	struct task *task;
	uint16_t port;
	struct lookup lookup;
	bool resolving;
	struct attempt attempts[ANSWER_MAX];
	size_t count, started;
	struct timer delay;
	struct dial_result worst; /* the failure to report if no attempt succeeds */

	bool via_parent, wants_tunnel;
	struct origin parent;
	struct attempt *tunnel; /* the connected attempt, until the parent answers its CONNECT */
	struct parent_answer answer;
};

static bool is_local(const struct permit *permit, const struct endpoint *endpoint)
{
	return policy_listens_everywhere(permit->sandbox->policy, endpoint->port) &&
	       socket_is_local(endpoint);
}

bool dial_is_permitted(const struct permit *permit, const struct endpoint *endpoint)
{
	return endpoint->address.family == ADDRESS_NONE ||
	       policy_may_dial(permit, endpoint, is_local(permit, endpoint));
}

static bool may_try(const struct dial *dial, const struct endpoint *endpoint)
{
	bool local = is_local(dial->permit, endpoint);

	if (!dial->via_parent)
		return policy_may_dial(dial->permit, endpoint, local);
	/* A reload may have changed the parent. The old one must not get the new one's credentials. */
	const struct origin *parent = permit_parent(dial->permit);
	return parent && parent->port == dial->parent.port &&
	       host_equal(&parent->host, &dial->parent.host) &&
	       policy_may_dial_parent(dial->permit->sandbox->policy, endpoint, local);
}

static void add_attempt(struct dial *dial, const struct address *address, uint16_t port)
{
	if (dial->count < COUNT_OF(dial->attempts))
		dial->attempts[dial->count++] = (struct attempt){
			.endpoint = {*address, port ? port : dial->port},
			.fd = -1,
		};
}

/* Alternates between IPv6 and IPv4 addresses, starting with IPv6. */
static void add_answer(struct dial *dial, const struct answer *answer)
{
	static const uint8_t families[] = {ADDRESS_V6, ADDRESS_V4};
	size_t next[COUNT_OF(families)] = {0};

	for (size_t turn = 0; turn < 2 * answer->count; turn++) {
		size_t *at = &next[turn % 2];
		while (*at < answer->count && answer->addresses[*at].family != families[turn % 2])
			++*at;
		if (*at < answer->count)
			add_attempt(dial, &answer->addresses[(*at)++], 0);
	}
}

static void on_delay(struct timer *timer)
{
	task_schedule(CONTAINER_OF(timer, struct dial, delay)->task);
}

static void find_addresses(struct dial *dial, const struct host *host, struct resolver *resolver)
{
	const struct fixed_host *fixed = policy_fixed_host(dial->permit->sandbox->policy, host);

	if (fixed) {
		for (size_t i = 0; i < fixed->count; i++)
			add_attempt(dial, &fixed->endpoints[i].address, fixed->endpoints[i].port);
	} else if (host_is_address(host)) {
		add_attempt(dial, &host->address, 0);
	} else {
		dial->resolving = true;
		resolver_find(resolver, dial->permit, dial->tenant, dial->task, &dial->lookup);
	}
}

/* The parent proxy will resolve the name, which leaks as much as our own lookup would. */
static bool may_ask_parent(struct dial *dial)
{
	SCOPED(buffer_release) struct buffer credentials = buffer_growing(REQUEST_HEAD_MAX);
	struct failure *failure = &dial->worst.failure;

	return policy_may_ask_parent(dial->permit) &&
	       parent_credentials(dial->tenant->snapshot, &credentials, failure) &&
	       quota_charge_name(dial->tenant, dial->permit, failure);
}

struct dial *dial_start(struct resolver *resolver, const struct permit *permit,
                        const struct tenant *tenant, enum dial_purpose purpose, struct task *task)
{
	const struct origin *parent = permit_parent(permit);
	const struct origin *next = parent ? parent : &permit->target->origin;
	struct dial *dial = NEW(struct dial);

	dial->tenant = tenant;
	dial->permit = permit;
	dial->task = task;
	dial->port = next->port;
	dial->via_parent = parent != NULL;
	if (parent)
		dial->parent = *parent;
	dial->wants_tunnel = parent && purpose == DIAL_BYTES;
	dial->worst = (struct dial_result){.fd = -1, .failure.reason = REASON_PRIVATE_ADDRESS};
	timer_init(&dial->delay, on_delay);
	if (!parent || may_ask_parent(dial))
		find_addresses(dial, &next->host, resolver);
	task_schedule(task);
	return dial;
}

static void end_attempt(struct attempt *attempt)
{
	watch_stop(&attempt->watch);
	fd_close(&attempt->fd);
}

static void note_failure(struct dial *dial, struct attempt *attempt, int code)
{
	end_attempt(attempt);
	dial->worst.endpoint = attempt->endpoint;
	failure_set(&dial->worst.failure, REASON_CONNECT_FAILED, strerrordesc_np(code));
	timer_clear(&dial->delay);
}

static void start_attempt(struct dial *dial, struct attempt *attempt)
{
	if (!may_try(dial, &attempt->endpoint)) {
		if (dial->worst.endpoint.address.family == ADDRESS_NONE)
			dial->worst.endpoint = attempt->endpoint;
		return;
	}
	attempt->fd = socket_connect_tcp(&attempt->endpoint);
	if (attempt->fd < 0) {
		note_failure(dial, attempt, errno);
		return;
	}
	watch_start(&attempt->watch, attempt->fd, EV_WRITE, dial->task);
	timer_set(&dial->delay, ATTEMPT_DELAY_MILLISECONDS);
}

/* Checks the address again, because the policy may have been reloaded since the attempt began. */
static struct attempt *find_winner(struct dial *dial)
{
	for (size_t i = 0; i < dial->started; i++) {
		struct attempt *attempt = &dial->attempts[i];
		int code = attempt->fd < 0 ? EINPROGRESS : socket_result(attempt->fd);
		if (code == 0 && may_try(dial, &attempt->endpoint))
			return attempt;
		if (code == 0)
			end_attempt(attempt);
		else if (code != EINPROGRESS)
			note_failure(dial, attempt, code);
	}
	return NULL;
}

/* `winner` is NULL after a failure. */
static bool conclude(struct dial *dial, struct attempt *winner, struct dial_result *result)
{
	*result = dial->worst;
	if (winner) {
		watch_stop(&winner->watch);
		result->fd = fd_steal(&winner->fd);
		result->endpoint = winner->endpoint;
		result->is_parent = dial->via_parent && !dial->wants_tunnel;
	}
	if (dial->via_parent)
		result->endpoint = (struct endpoint){0};
	return true;
}

static bool await_tunnel(struct dial *dial, struct dial_result *result)
{
	if (!parent_read(dial->tunnel->fd, &dial->answer, &dial->worst.failure))
		return conclude(dial, NULL, result);
	return dial->answer.scan.done && conclude(dial, dial->tunnel, result);
}

static bool ask_for_tunnel(struct dial *dial, struct attempt *winner, struct dial_result *result)
{
	for (size_t i = 0; i < dial->started; i++)
		if (&dial->attempts[i] != winner)
			end_attempt(&dial->attempts[i]);
	if (!parent_ask(dial->tenant->snapshot, winner->fd, &dial->permit->target->origin,
	                &dial->worst.failure))
		return conclude(dial, NULL, result);
	dial->tunnel = winner;
	watch_start(&winner->watch, winner->fd, EV_READ, dial->task);
	return false;
}

bool dial_advance(struct dial *dial, struct dial_result *result)
{
	if (dial->tunnel)
		return await_tunnel(dial, result);
	if (lookup_is_waiting(&dial->lookup))
		return false;
	if (dial->resolving) {
		dial->resolving = false;
		add_answer(dial, &dial->lookup.answer);
		if (dial->count == 0)
			dial->worst.failure = dial->lookup.failure;
	}
	struct attempt *winner = find_winner(dial);
	if (winner)
		return dial->wants_tunnel ? ask_for_tunnel(dial, winner, result)
		                          : conclude(dial, winner, result);
	while (dial->started < dial->count && !timer_is_set(&dial->delay))
		start_attempt(dial, &dial->attempts[dial->started++]);

	bool pending = dial->started < dial->count;
	for (size_t i = 0; i < dial->started; i++)
		pending = pending || dial->attempts[i].fd >= 0;
	return !pending && conclude(dial, NULL, result);
}

struct failure dial_timeout_failure(const struct dial *dial)
{
	if (dial && dial->resolving)
		return (struct failure){.reason = REASON_RESOLVE_FAILED,
		                        .cause = "the name servers gave no answer in time"};
	return (struct failure){.reason = REASON_ORIGIN_TIMEOUT,
	                        .cause = "the connection was not set up"};
}

void dial_free(struct dial *dial)
{
	if (!dial)
		return;
	lookup_cancel(&dial->lookup);
	for (size_t i = 0; i < dial->started; i++)
		end_attempt(&dial->attempts[i]);
	timer_release(&dial->delay);
	buffer_release(&dial->answer.head);
	free(dial);
}
