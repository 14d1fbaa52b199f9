/* The routes that show the daemon's status and reload its configuration. */
#include "base/json/writer.h"
#include "base/os/clock.h"
#include "broker/sources/expiry.h"
#include "daemon/keeper/api/api.h"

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

static void write_sandboxes(struct buffer *out, const struct api_services *services)
{
	const struct snapshot *snapshot = services->runtime->snapshot;

	jsonw_open(out, "sandboxes", '[');
	POLICY_EACH_SANDBOX (sandbox, snapshot->policy) {
		struct budget *budget = budgets_at(services->slots->budgets,
		                                   snapshot->sandbox_credentials[sandbox->index].budget);
		jsonw_open(out, NULL, '{');
		jsonw_text(out, "name", sandbox->name);
		jsonw_number(out, "connections", budget_connections(budget));
		budget_describe(out, budget, &sandbox->limits, loop_now());
		jsonw_close(out, '}');
	}
	jsonw_close(out, ']');
}

static void write_secrets(struct buffer *out, const struct api_services *services)
{
	const struct policy *policy = services->runtime->snapshot->policy;

	jsonw_open(out, "secrets", '[');
	for (size_t i = 0; i < policy->source_count; i++) {
		if (policy->sources[i]->withheld)
			continue;

		struct slice value = secret_reveal(&services->refresher->fields[i]->value);
		int64_t expires = value.length ? expiry_find(&policy->sources[i]->from, value) : 0;
		jsonw_open(out, NULL, '{');
		jsonw_text(out, "name", policy->sources[i]->name);
		jsonw_boolean(out, "available", value.length > 0);
		if (expires) {
			jsonw_time(out, "expires", expires);
			jsonw_boolean(out, "expired", expires <= clock_wall());
		}
		jsonw_text(out, "error", refresher_fault(services->refresher, i));
		jsonw_close(out, '}');
	}
	jsonw_close(out, ']');
}

static void answer_status(struct control_request *request, bool with_warnings)
{
	static const char *const phases[] = {"starting", "serving", "stopping"};
	const struct api_services *services = request->services;
	const struct runtime *runtime = services->runtime;
	const struct policy *policy = runtime->snapshot->policy;
	SCOPED(buffer_release) struct buffer out = api_buffer();

	jsonw_open(&out, NULL, '{');
	jsonw_number(&out, "pid", (uint64_t)getpid());
	jsonw_text(&out, "version", KEYMOAT_VERSION);
	jsonw_text(&out, "phase", phases[runtime->phase]);
	jsonw_time(&out, "started", runtime->started);
	jsonw_boolean(&out, "private", runtime->is_private);
	if (policy->private_sandbox)
		jsonw_text(&out, "sandbox", policy->private_sandbox->name);
	if (runtime->run) {
		jsonw_text(&out, "run", runtime->run);
		jsonw_text(&out, "project", runtime->project);
	}
	jsonw_text(&out, "config", runtime->config_path ? runtime->snapshot->input.path.data : NULL);
	jsonw_text(&out, "policy", policy->digest);
	write_workers(&out, services->workers);
	write_listeners(&out, policy);
	write_sandboxes(&out, services);
	jsonw_open(&out, "attachments", '[');
	LIST_EACH (attachment, struct attachment, link, &services->attachments->all)
		attachment_describe(&out, attachment);
	jsonw_close(&out, ']');
	write_secrets(&out, services);
	if (with_warnings)
		api_write_warnings(&out, policy, NULL);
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
	if (request->services->reload(request->services, request->user, &error)) {
		request->sync.done = on_reloaded;
		refresher_await(request->services->refresher, &request->sync);
	} else {
		api_fail(request, 422, "bad_configuration", "%s", error.text);
	}
}
