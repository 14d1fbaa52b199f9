/* The daemon as a whole: what it runs, and reloading it. */
#include "base/json/writer.h"
#include "base/os/clock.h"
#include "daemon/keeper/api/api_routes.h"

#include <unistd.h>

static void write_workers(struct buffer *out, const struct workers *workers)
{
	jsonw_open(out, "workers", '[');
	for (size_t i = 0; i < COUNT_OF(workers->processes); i++) {
		const struct worker_process *process = workers->processes[i];
		if (!process || process->exited || !process->synced)
			continue;
		jsonw_open(out, NULL, '{');
		jsonw_number(out, "pid", (uint64_t)process->pid);
		jsonw_boolean(out, "leaving", process->leaving);
		jsonw_close(out, '}');
	}
	jsonw_close(out, ']');
}

static void write_listeners(struct buffer *out, const struct policy *policy)
{
	jsonw_open(out, "listeners", '[');
	POLICY_EACH_LISTENER (listener, policy) {
		jsonw_open(out, NULL, '{');
		jsonw_text(out, "kind", listener_kind_name(listener->kind));
		jsonw_text(out, "address", listener->address);
		jsonw_text(out, "sandbox", listener->owner ? listener->owner->name : NULL);
		jsonw_close(out, '}');
	}
	jsonw_close(out, ']');
}

static void write_sandboxes(struct buffer *out, const struct keeper *keeper)
{
	const struct snapshot *snapshot = keeper->snapshot;

	jsonw_open(out, "sandboxes", '[');
	POLICY_EACH_SANDBOX (sandbox, snapshot->policy) {
		struct budget *budget =
			&keeper->slots.budgets[snapshot->sandbox_credentials[sandbox->index].budget];
		jsonw_open(out, NULL, '{');
		jsonw_text(out, "name", sandbox->name);
		jsonw_number(out, "connections", budget_connections(budget));
		budget_describe(out, budget, &sandbox->limits, loop_now());
		jsonw_close(out, '}');
	}
	jsonw_close(out, ']');
}

static void write_attachments(struct buffer *out, const struct keeper *keeper)
{
	jsonw_open(out, "attachments", '[');
	LIST_EACH (attachment, struct attachment, link, &keeper->attachments)
		attachment_describe(out, attachment);
	jsonw_close(out, ']');
}

static void write_secrets(struct buffer *out, const struct keeper *keeper)
{
	const struct policy *policy = keeper->snapshot->policy;

	jsonw_open(out, "secrets", '[');
	for (size_t i = 0; i < policy->source_count; i++) {
		if (policy->sources[i]->withheld)
			continue;
		jsonw_open(out, NULL, '{');
		jsonw_text(out, "name", policy->sources[i]->name);
		jsonw_boolean(out, "available", keeper->refresher.picks[i]->value.length > 0);
		jsonw_text(out, "error", refresher_fault(&keeper->refresher, i));
		jsonw_close(out, '}');
	}
	jsonw_close(out, ']');
}

static void answer_status(struct control_request *request, bool with_warnings)
{
	static const char *const phases[] = {"starting", "serving", "stopping"};
	const struct keeper *keeper = request->keeper;
	SCOPED(buffer_release) struct buffer out = api_buffer();
	SCOPED(buffer_release) struct buffer started = api_buffer();

	clock_format(&started, keeper->started);
	jsonw_open(&out, NULL, '{');
	jsonw_number(&out, "pid", (uint64_t)getpid());
	jsonw_text(&out, "version", KEYMOAT_VERSION);
	jsonw_text(&out, "phase", phases[keeper->phase]);
	jsonw_string(&out, "started", buffer_slice(&started));
	jsonw_boolean(&out, "private", keeper->owner_link.held);
	if (keeper->snapshot->policy->private_sandbox)
		jsonw_text(&out, "sandbox", keeper->snapshot->policy->private_sandbox->name);
	jsonw_text(&out, "config", keeper->config_path ? keeper->snapshot->input.path.data : NULL);
	jsonw_text(&out, "policy", keeper->snapshot->policy->digest);
	write_workers(&out, &keeper->workers);
	write_listeners(&out, keeper->snapshot->policy);
	write_sandboxes(&out, keeper);
	write_attachments(&out, keeper);
	write_secrets(&out, keeper);
	if (with_warnings)
		api_write_warnings(&out, keeper, NULL);
	jsonw_close(&out, '}');
	api_answer(request, &out);
}

void api_get_status(struct control_request *request)
{
	answer_status(request, false);
}

static void on_reloaded(struct sync_waiter *waiter)
{
	answer_status(CONTAINER_OF(waiter, struct control_request, sync), true);
}

void api_post_reload(struct control_request *request)
{
	struct error error;

	if (!api_is_serving(request))
		return;
	if (keeper_reload(request->keeper, request->user, &error)) {
		request->sync.done = on_reloaded;
		refresher_await(&request->keeper->refresher, &request->sync);
	} else {
		control_answer_error(request, 422, "bad_configuration", error.text);
	}
}
