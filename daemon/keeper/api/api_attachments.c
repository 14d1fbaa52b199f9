/* The routes that attach and detach network namespaces. */
#include "base/memory.h"
#include "daemon/helpers/netns_binder.h"
#include "daemon/keeper/api/api.h"
#include "daemon/sandbox/netns/netns_find.h"

#include <limits.h>
#include <stdlib.h>

/* A parameter that was left out is NULL or 0. */
struct parameters {
	const char *sandbox, *path;
	json_int_t netns, pid;
};

struct bind_job {
	struct control_job job;
	struct control_request *request;
	char *sandbox;
	struct netns_target target;
	struct netns_binder binder;
};

static bool read_parameters(struct control_request *request, struct parameters *wanted)
{
	if (!api_unpack(request, "an attachment", "{s:s, s?s, s?I, s?I}", "sandbox", &wanted->sandbox,
	                "path", &wanted->path, "netns", &wanted->netns, "pid", &wanted->pid))
		return false;
	if (wanted->netns < 0 || wanted->pid < 0 || wanted->pid > INT_MAX)
		return api_malformed(request, "`netns` or `pid` is out of range");
	if (wanted->path ? wanted->pid || wanted->netns : !wanted->pid && !wanted->netns)
		return api_malformed(request, "an attachment needs either `pid` or `path`");
	if (wanted->path && wanted->path[0] != '/')
		return api_malformed(request, "`path` must be absolute");
	if (!wanted->netns)
		return request->http.fd_count == 0 || api_malformed(request, "descriptors need `netns`");
	return request->http.fd_count == (wanted->pid ? NETNS_SOCKET_COUNT + 1 : NETNS_SOCKET_COUNT) ||
	       api_malformed(request, "`netns` needs four sockets, and with `pid` a pidfd");
}

static void attach(struct control_request *request, const struct attachment_terms *terms)
{
	SCOPED(buffer_release) struct buffer out = api_buffer();
	struct error error;
	const struct attachment *attachment =
		attachments_add(request->services->attachments, terms, request->user, &error);

	if (!attachment) {
		api_fail(request, 409, "not_attached", "%s", error.text);
		return;
	}
	attachment_describe(&out, attachment);
	api_answer_synced(request, &out);
}

static void on_bound(struct netns_binder *binder, const int *sockets, struct slice message)
{
	const struct bind_job *job = CONTAINER_OF(binder, struct bind_job, binder);
	struct attachment_terms terms = {
		.sandbox = job->sandbox,
		.sockets = sockets,
		.pidfd = job->target.pidfd,
		.pid = job->target.pid,
		.netns = job->target.inode,
		.warning = message,
	};

	if (sockets)
		attach(job->request, &terms);
	else
		api_fail(job->request, 409, "not_attached", "%.*s", SLICE_ARGS(message));
}

static void job_free(struct control_job *base)
{
	struct bind_job *job = CONTAINER_OF(base, struct bind_job, job);

	child_kill(&job->binder.child);
	netns_target_release(&job->target);
	free(job->sandbox);
	free(job);
}

/* The sandbox is looked up first, so that a misspelt name leaves the namespace unchanged. */
static bool begin_binding(struct control_request *request, const struct parameters *wanted,
                          struct error *error)
{
	if (!policy_find_sandbox(request->services->runtime->snapshot->policy,
	                         slice_of(wanted->sandbox), error))
		return false;

	struct bind_job *job = NEW(struct bind_job);
	*job = (struct bind_job){
		.job.free = job_free,
		.request = request,
		.sandbox = slice_duplicate(slice_of(wanted->sandbox)),
		.target = NETNS_TARGET_NONE,
		.binder.done = on_bound,
	};
	request->job = &job->job;
	bool found = wanted->path ? netns_target_of_path(&job->target, wanted->path, error)
	                          : netns_target_of_process(&job->target, (pid_t)wanted->pid, error);
	return (found || error_prefix(error, "`%s`", wanted->path ? "path" : "pid")) &&
	       netns_binder_start(&job->binder, job->target.netns, error);
}

void api_post_attachment(struct control_request *request)
{
	struct parameters wanted = {0};
	struct error error;

	if (!api_is_serving(request) || !read_parameters(request, &wanted))
		return;
	struct attachment_terms terms = {
		.sandbox = wanted.sandbox,
		.sockets = request->http.fds,
		.pidfd = wanted.pid ? request->http.fds[NETNS_SOCKET_COUNT] : -1,
		.pid = (pid_t)wanted.pid,
		.netns = (uint64_t)wanted.netns,
	};
	if (wanted.netns)
		attach(request, &terms);
	else if (!begin_binding(request, &wanted, &error))
		api_fail(request, 409, "not_attached", "%s", error.text);
}

void api_delete_attachment(struct control_request *request)
{
	SCOPED(buffer_release) struct buffer out = api_buffer();
	struct attachment *attachment = table_get(&request->services->attachments->by_id, request->id);

	if (!attachment) {
		api_fail(request, 404, "no_attachment", "there is no such attachment");
		return;
	}
	attachment_describe(&out, attachment);
	attachments_remove(attachment, request->user, "asked");
	api_answer_synced(request, &out);
}
