#include "daemon/sandbox/limits/limiter.h"

#include "base/json/writer.h"
#include "base/os/file.h"
#include "daemon/sandbox/limits/cleanup.h"
#include "daemon/sandbox/run/init.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

static bool limit_tmp(struct layout *layout, uint64_t bytes, struct error *error)
{
	if (view_entry_shows_host(view_cover(&layout->view, "/tmp")))
		return error_set(error,
		                 "the sandbox has the host's /tmp; give it only a folder below that");
	/* The kernel would round up. */
	layout->scratch_size = bytes - bytes % (uint64_t)getpagesize();
	return true;
}

static bool enforce(struct limiter *limiter, enum resource resource, struct layout *layout,
                    struct error *error)
{
	uint64_t amount = limiter->limits[resource].amount;

	switch (resource) {
	case RESOURCE_MEMORY:
		return cgroup_limit_memory(&limiter->cgroup, amount, error);
	case RESOURCE_PROCESSES:
		return cgroup_limit_processes(&limiter->cgroup, amount, error);
	case RESOURCE_CPUS:
		return cgroup_limit_cpus(&limiter->cgroup, amount, error);
	case RESOURCE_TMP:
		return limit_tmp(layout, amount, error);
	default:
		view_add(&layout->view, VIEW_TEXT, LIMITER_TIMEOUT_FILE,
		         arena_format(&layout->view.arena, "%" PRIu64 "\n", amount));
		return true;
	}
}

/* The defaults that cannot be enforced share one notice, which gives the first cause. */
static bool enforce_all(struct limiter *limiter, struct layout *layout, struct error *error)
{
	SCOPED(buffer_release) struct buffer dropped = buffer_growing(SIZE_MAX);
	struct error cause;

	for (enum resource each = 0; each < RESOURCE_COUNT; each++) {
		const struct setting *setting = limiter->limits[each].setting;

		if (!limiter->limits[each].amount || enforce(limiter, each, layout, error))
			continue;
		if (setting->origin != SETTING_BY_DEFAULT)
			return error_prefix(error, "%s %s cannot be enforced", setting->label, setting->text);
		if (!buffer_length(&dropped))
			cause = *error;
		buffer_format(&dropped, "%s%s", buffer_length(&dropped) ? " or " : "", resource_name(each));
		limiter->limits[each].amount = 0;
	}
	if (buffer_length(&dropped))
		notice("this run has no limit on %s: %s", buffer_text(&dropped), cause.text);
	return true;
}

/*
 * Runtimes and the probe read their limits there, as in a container. These mounts also cover the
 * host's hierarchies, through which a process could leave the cgroup if --ro or --rw showed them.
 */
static void show_cgroup(const struct cgroup *cgroup, struct view *view)
{
	for (enum controller each = 0; each < CONTROLLER_COUNT; each++)
		if (cgroup->parts[each].is_open)
			view_add(view, VIEW_OTHER_FILE, cgroup->parts[each].mount, cgroup->parts[each].folder);
}

bool limiter_open(struct limiter *limiter, const struct settings *settings, struct layout *layout,
                  struct error *error)
{
	for (enum resource each = 0; each < RESOURCE_COUNT; each++) {
		const struct setting *setting = settings_last(settings, setting_of_resource(each));

		limiter->limits[each].setting = setting;
		if (setting && !resource_parse(each, setting->label, slice_of(setting->text),
		                               &limiter->limits[each].amount, error))
			return false;
	}
	if (!limiter_has_limits(limiter))
		return true;

	/* Memory and CPU time are measured under any limit, where that is possible. */
	const bool wanted[CONTROLLER_COUNT] = {
		[CONTROLLER_MEMORY] = true,
		[CONTROLLER_CPUACCT] = true,
		[CONTROLLER_PIDS] = limiter->limits[RESOURCE_PROCESSES].amount > 0,
		[CONTROLLER_CPU] = limiter->limits[RESOURCE_CPUS].amount > 0,
	};
	cgroup_plan(&limiter->cgroup, wanted);
	if (!watchdog_start(&limiter->watchdog, &limiter->cgroup, error))
		return false;
	cgroup_create(&limiter->cgroup);
	show_cgroup(&limiter->cgroup, &layout->view);
	return enforce_all(limiter, layout, error);
}

bool limiter_has_limits(const struct limiter *limiter)
{
	for (enum resource each = 0; each < RESOURCE_COUNT; each++)
		if (limiter->limits[each].amount)
			return true;
	return false;
}

bool limiter_start(struct limiter *limiter, pid_t bubblewrap, int init, struct error *error)
{
	SCOPED(fd_close) int alarm = -1;

	if (!limiter->watchdog.pid)
		return true;
	if (limiter->limits[RESOURCE_MEMORY].amount &&
	    (alarm = usage_open_alarm(&limiter->cgroup, error)) < 0)
		return false;
	return watchdog_watch(
		&limiter->watchdog,
		&(struct watchdog_orders){bubblewrap, init, alarm, limiter->limits[RESOURCE_TIME].amount},
		error);
}

int limiter_finish(struct limiter *limiter, int status)
{
	const struct setting *processes = limiter->limits[RESOURCE_PROCESSES].setting;

	if (!limiter->watchdog.pid)
		return status;
	limiter->usage = usage_read(&limiter->cgroup);
	if (!watchdog_stop(&limiter->watchdog, &limiter->exceeded)) {
		cleanup_remove(&limiter->cgroup);
		notice("the process that enforces the limits was killed, so the command was ended");
		return RUN_FAILED;
	}
	if (limiter->usage.refused_forks && limiter->limits[RESOURCE_PROCESSES].amount)
		notice("the command reached its limit on processes (%s %s), and could not start more",
		       processes->label, processes->text);
	if (limiter->exceeded == RESOURCE_COUNT || !limiter->limits[limiter->exceeded].amount)
		return status;

	const struct setting *setting = limiter->limits[limiter->exceeded].setting;
	notice("the command was killed at its limit on %s (%s %s)", resource_name(limiter->exceeded),
	       setting->label, setting->text);
	return limiter->exceeded == RESOURCE_TIME ? RUN_TIMED_OUT : RUN_SIGNALLED + SIGKILL;
}

void limiter_describe(const struct limiter *limiter, int status, struct buffer *out)
{
	const struct usage *usage = &limiter->usage;

	jsonw_open(out, NULL, '{');
	jsonw_number(out, "exit_status", (uint64_t)status);
	if (limiter->exceeded != RESOURCE_COUNT)
		jsonw_text(out, "limit", resource_name(limiter->exceeded));
	if (usage->peak_memory)
		jsonw_number(out, "peak_memory", usage->peak_memory);
	if (usage->cpu_time)
		jsonw_number(out, "cpu_ms", usage->cpu_time / 1000);
	if (usage->refused_forks)
		jsonw_number(out, "refused_forks", usage->refused_forks);
	jsonw_open(out, "limits", '{');
	for (enum resource each = 0; each < RESOURCE_COUNT; each++)
		if (limiter->limits[each].amount)
			jsonw_text(out, resource_name(each), limiter->limits[each].setting->text);
	jsonw_close(out, '}');
	jsonw_close(out, '}');
}

void limiter_close(struct limiter *limiter)
{
	limiter_finish(limiter, RUN_FAILED);
	cgroup_release(&limiter->cgroup);
}
