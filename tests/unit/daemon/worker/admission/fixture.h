/*
 * The services that admission needs, for one sandbox named "a". The test plays the keeper at the
 * other end of a socket pair, and the audit log is a memory file.
 */
#pragma once

#include "base/os/clock.h"
#include "daemon/ipc/messages.h"
#include "daemon/worker/admission/admission.h"
#include "daemon/worker/admission/grant_use.h"
#include "tests/unit/daemon/fixture.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

static struct {
	struct tenants tenants;
	struct tenant *tenant;
	struct approval_requests approval_requests;
	struct grant_use grant_use;
	struct counters *counters;
	struct channel channel;
	int keeper, log;
} services;

static inline void ignore_grant_change(struct grant_use *grant_use, const char *sandbox, bool ended)
{
	(void)grant_use, (void)sandbox, (void)ended;
}

static inline void services_open(void)
{
	static const struct channel_owner owner;
	struct error error;
	int pair[2], budgets = budgets_create(&error), counters = counters_create(&error);

	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, pair), 0);
	loop_open();
	channel_open(&services.channel, pair[0], &owner);
	services.keeper = pair[1];
	services.log = memfd_create("log", 0);
	services.counters = counters_map(counters);
	services.tenants.budgets = budgets_map(budgets);
	services.tenants.audit_queue =
		audit_queue_new(dup(services.log), &(struct audit_position){0}, &services.channel,
	                    services.tenants.budgets, services.counters);
	services.approval_requests.keeper = services.grant_use.keeper = &services.channel;
	services.grant_use.changed = ignore_grant_change;
	close(budgets);
	close(counters);
}

static inline void services_close(void)
{
	approval_requests_release(&services.approval_requests);
	grant_use_release(&services.grant_use);
	tenants_free(&services.tenants);
	audit_queue_free(services.tenants.audit_queue);
	channel_close(&services.channel);
	snapshot_free(services.tenants.snapshot);
	budgets_unmap(services.tenants.budgets);
	counters_unmap(services.counters);
	close(services.keeper);
	close(services.log);
	loop_close();
	memset(&services, 0, sizeof services);
}

/*
 * Loads a policy, in which secret N has the placeholder "placeholder-N" and the value "real-value".
 * Returns the old snapshot, which the caller frees once it has judged its calls again.
 */
static inline struct snapshot *services_load(const char *text)
{
	struct snapshot *snapshot = NEW(struct snapshot), *old = services.tenants.snapshot;
	struct error error;

	snapshot->input = (struct policy_input){.path = SLICE(FIXTURE_PATH), .text = slice_of(text)};
	ck_assert_msg(snapshot_load_policy(snapshot, &error), "%s", error.text);
	snapshot->policy->grants = &services.grant_use.table.by_sandbox;
	snapshot->sandbox_credentials->budget = 1;
	for (size_t i = 0; i < snapshot->policy->sandboxes->secret_count; i++) {
		snapshot->sandbox_credentials->placeholders[i] =
			slice_of(arena_format(&snapshot->arena, "placeholder-%zu", i));
		secret_assign(&snapshot->values[i], SLICE("real-value"));
	}
	services.tenants.snapshot = snapshot;
	tenants_update(&services.tenants);
	services.tenant = tenant_find(&services.tenants, SLICE("a"));
	return old;
}

static inline void stop_loop(struct task *task)
{
	(void)task;
	loop_stop();
}

/* Runs one turn of the loop, which writes the records that are queued. */
static inline void turn(void)
{
	struct task stop = {.run = stop_loop};

	task_schedule(&stop);
	loop_run();
}

/* How often this text is in the audit log's file. */
static inline int count_in_log(const char *text)
{
	char content[16 * 1024] = {0};
	int count = 0;

	ck_assert_int_ge(pread(services.log, content, sizeof content - 1, 0), 0);
	for (const char *at = content; (at = strstr(at, text)); at++)
		count++;
	return count;
}

/* Reads all that was sent to the keeper, and counts the messages of this type. */
static inline int count_sent_to_keeper(unsigned type)
{
	char storage[CHANNEL_BODY_MAX];
	struct packet packet;
	int count = 0;

	while (packet_receive(services.keeper, &storage, &packet))
		count += packet.type == type;
	return count;
}

/* Answers the newest approval request, as the user "ann". */
static inline void reply_as_operator(enum reply reply)
{
	SCOPED(buffer_release) struct buffer body = buffer_growing(CHANNEL_BODY_MAX);

	buffer_add_number(&body, services.approval_requests.serial, 8);
	buffer_add_number(&body, reply, 1);
	buffer_add_counted(&body, SLICE("ann"), 1);
	struct reader reader = reader_of(buffer_slice(&body));
	ck_assert(approval_requests_on_reply(&services.approval_requests, &reader));
}
