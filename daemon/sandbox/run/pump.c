#include "daemon/sandbox/run/pump.h"

#include <errno.h>
#include <event2/event.h>
#include <unistd.h>

static void end(struct pump *pump, bool failed)
{
	pump_stop(pump);
	pump->ended(pump, failed);
}

static bool is_transient_error(void)
{
	return errno == EAGAIN || errno == EINTR;
}

static void on_ready(struct task *task)
{
	struct pump *pump = CONTAINER_OF(task, struct pump, task);
	bool was_empty = pump->start == pump->end;

	if (was_empty) {
		ssize_t count = read(pump->from, pump->bytes, sizeof pump->bytes);
		if (count == 0 || (count < 0 && !is_transient_error()))
			end(pump, count < 0);
		if (count <= 0)
			return;
		pump->start = 0;
		pump->end = (size_t)count;
	}

	ssize_t written = write(pump->to, pump->bytes + pump->start, pump->end - pump->start);
	if (written < 0 && !is_transient_error()) {
		pump->start = pump->end;
		end(pump, true);
		return;
	}
	pump->start += written > 0 ? (size_t)written : 0;
	if (was_empty != (pump->start == pump->end))
		pump_start(pump);
}

void pump_start(struct pump *pump)
{
	bool empty = pump->start == pump->end;

	pump->task.run = on_ready;
	watch_start(&pump->watch, empty ? pump->from : pump->to, empty ? EV_READ : EV_WRITE,
	            &pump->task);
}

void pump_stop(struct pump *pump)
{
	watch_stop(&pump->watch);
	task_cancel(&pump->task);
}
