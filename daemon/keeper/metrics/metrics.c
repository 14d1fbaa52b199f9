#include "daemon/keeper/metrics/metrics.h"

#include "base/os/clock.h"
#include "base/os/file.h"

#include <sys/mman.h>
#include <unistd.h>

/* However often the metrics are scraped, the keeper spends at most a tenth of its time on them. */
enum {
	REST_FACTOR = 10,
	REST_MIN = 5
};

/* The keeper answers even if it cannot make the page, so that the server knows that it is alive. */
static void answer(struct timer *timer)
{
	struct metrics *metrics = CONTAINER_OF(timer, struct metrics, answer);
	SCOPED(buffer_release) struct buffer text = buffer_growing(METRICS_PAGE_MAX);
	SCOPED(fd_close) int page = memfd_create("keymoat-metrics", MFD_CLOEXEC);
	int64_t began = clock_steady();

	exposition_write(&text, &metrics->sources);

	bool written = page >= 0 && !text.overflowed && file_write_all(page, buffer_slice(&text)) &&
	               lseek(page, 0, SEEK_SET) == 0;
	channel_send(&metrics->server.channel,
	             &(struct packet){written ? TO_METRICS_SERVER_PAGE : TO_METRICS_SERVER_NO_PAGE,
	                              slice_of(exposition_why_unready(&metrics->sources)),
	                              {page},
	                              written});
	metrics->rest_until = began + REST_MIN + REST_FACTOR * (clock_steady() - began);
}

static bool on_question(struct channel *channel, struct reader *body, int *fds)
{
	struct metrics *metrics = CONTAINER_OF(channel, struct metrics, server.channel);

	(void)body;
	(void)fds;
	if (timer_is_set(&metrics->answer))
		return false;
	timer_set(&metrics->answer,
	          metrics->rest_until > loop_now() ? metrics->rest_until - loop_now() : 0);
	return true;
}

static void end_server(struct metrics *metrics)
{
	timer_clear(&metrics->answer);
	child_kill(&metrics->server);
}

static void on_server_ended(struct channel *channel, bool broken)
{
	struct metrics *metrics = CONTAINER_OF(channel, struct metrics, server.channel);

	notice("the process that serves the metrics %s; another starts in a second",
	       broken ? "broke the rules of its channel" : "died");
	end_server(metrics);
	timer_set(&metrics->restart_delay, SECOND);
}

static bool start_server(struct metrics *metrics)
{
	static const struct channel_route route = {FROM_METRICS_SERVER_QUESTION, 0, 0, on_question};
	static const struct channel_owner owner = {&route, 1, on_server_ended};
	struct error error;

	if (child_ensure(&metrics->server, ROLE_METRICS_SERVER, &owner, &error))
		return true;
	notice("cannot serve the metrics: %s", error.text);
	timer_set(&metrics->restart_delay, 10 * SECOND);
	return false;
}

void metrics_adopt(struct metrics *metrics)
{
	const struct policy *policy = metrics->sources.runtime->snapshot->policy;
	bool wanted = false;

	for (size_t i = 0; i < policy->listener_count; i++) {
		if (policy->listeners[i].kind != LISTENER_METRICS)
			continue;

		int fd = ports_socket(metrics->ports, &policy->listeners[i], TRANSPORT_STREAM);
		if (fd < 0 || !start_server(metrics))
			break;
		if (!wanted)
			channel_send(&metrics->server.channel,
			             &(struct packet){.type = TO_METRICS_SERVER_FORGET});
		channel_send(&metrics->server.channel,
		             &(struct packet){TO_METRICS_SERVER_LISTENER, {0}, {fd}, 1});
		wanted = true;
	}
	if (!wanted)
		end_server(metrics);
}

static void on_restart_delay_over(struct timer *timer)
{
	metrics_adopt(CONTAINER_OF(timer, struct metrics, restart_delay));
}

bool metrics_open(struct metrics *metrics, struct error *error)
{
	SCOPED(fd_close) int fd = counters_create(error);

	if (fd < 0)
		return false;
	metrics->sources.all_counters = counters_map(fd);
	if (!metrics->sources.all_counters)
		return error_set_errno(error, "cannot map shared memory");
	metrics->fd = fd_steal(&fd);
	timer_init(&metrics->restart_delay, on_restart_delay_over);
	timer_init(&metrics->answer, answer);
	return true;
}

int metrics_share(struct metrics *metrics, unsigned worker)
{
	if (worker >= metrics->sources.counters_used)
		metrics->sources.counters_used = worker + 1;
	return metrics->fd;
}

void metrics_forget_worker(struct metrics *metrics, unsigned worker)
{
	atomic_store(&metrics->sources.all_counters[worker].load, 0);
}

void metrics_close(struct metrics *metrics)
{
	if (!metrics->sources.all_counters)
		return;
	end_server(metrics);
	timer_release(&metrics->restart_delay);
	timer_release(&metrics->answer);
	counters_unmap(STEAL(metrics->sources.all_counters));
	fd_close(&metrics->fd);
}
