#include "base/memory.h"
#include "daemon/helpers/netns_binder.h"
#include "daemon/keeper/api/api.h"
#include "daemon/sandbox/netns/netns_find.h"

#include <limits.h>
#include <stdlib.h>

/* What is left out is NULL or 0. */
struct order {
	const char *sandbox, *path;
	json_int_t netns, pid;
};

struct bind_job {
	struct control_job job;
	struct control_request *request;
	char *sandbox;
	struct netns_target target_netns;
	struct netns_binder netns_binder;
};

static bool read_order(struct control_request *request, struct order *order)
{
	if (!api_unpack(request, "an attachment", "{s:s, s?s, s?I, s?I}", "sandbox", &order->sandbox,
	                "path", &order->path, "netns", &order->netns, "pid", &order->pid))
		return false;
	if (order->netns < 0 || order->pid < 0 || order->pid > INT_MAX)
		return api_malformed(request, "`netns` or `pid` is out of range");
	if (order->path ? order->pid || order->netns : !order->pid && !order->netns)
		return api_malformed(request, "an attachment needs either `pid` or `path`");
	if (order->path && order->path[0] != '/')
		return api_malformed(request, "`path` must be absolute");
	if (!order->netns)
		return request->http.fd_count == 0 || api_malformed(request, "descriptors need `netns`");
	return request->http.fd_count == (order->pid ? NETNS_SOCKET_COUNT + 1 : NETNS_SOCKET_COUNT) ||
	       api_malformed(request, "`netns` needs four sockets, and with `pid` a pidfd");
}

static void attach(struct control_request *request, const struct attachment_terms *terms)
{
	SCOPED(buffer_release) struct buffer out = api_buffer();
	struct error error;
	const struct attachment *attachment =
		attachments_add(request->services->attachments, terms, request->user, &error);

	if (!attachment) {
		api_answer_error(request, 409, "not_attached", error.text);
		return;
	}
	attachment_describe(&out, attachment);
	api_answer_synced(request, &out);
}

static void on_bound(struct netns_binder *netns_binder, const int *sockets, struct slice remark)
{
	const struct bind_job *job = CONTAINER_OF(netns_binder, struct bind_job, netns_binder);
	struct attachment_terms terms = {
		.sandbox = job->sandbox,
		.sockets = sockets,
		.pidfd = job->target_netns.pidfd,
		.pid = job->target_netns.pid,
		.netns = job->target_netns.inode,
		.warning = remark,
	};

	if (sockets)
		attach(job->request, &terms);
	else
		api_fail(job->request, 409, "not_attached", "%.*s", SLICE_ARGS(remark));
}

static void job_free(struct control_job *base)
{
	struct bind_job *job = CONTAINER_OF(base, struct bind_job, job);

	netns_binder_release(&job->netns_binder);
	netns_target_release(&job->target_netns);
	free(job->sandbox);
	free(job);
}

/* The sandbox is looked up first, so that a misspelt one leaves the namespace as it was. */
static bool begin_binding(struct control_request *request, const struct order *order,
                          struct error *error)
{
	if (!policy_find_sandbox(request->services->runtime->snapshot->policy, slice_of(order->sandbox),
	                         error))
		return false;

	struct bind_job *job = NEW(struct bind_job);
	*job = (struct bind_job){
		.job.free = job_free,
		.request = request,
		.sandbox = slice_duplicate(slice_of(order->sandbox)),
		.target_netns = NETNS_TARGET_NONE,
		.netns_binder.done = on_bound,
	};
	request->job = &job->job;
	bool found = order->path
	                 ? netns_target_of_path(&job->target_netns, order->path, error)
	                 : netns_target_of_process(&job->target_netns, (pid_t)order->pid, error);
	return (found || error_prefix(error, "`%s`", order->path ? "path" : "pid")) &&
	       netns_binder_start(&job->netns_binder, job->target_netns.netns, error);
}

void api_post_attachment(struct control_request *request)
{
	struct order order = {0};
	struct error error;

	if (!api_is_serving(request) || !read_order(request, &order))
		return;
	struct attachment_terms netns_listeners = {
		.sandbox = order.sandbox,
		.sockets = request->http.fds,
		.pidfd = order.pid ? request->http.fds[NETNS_SOCKET_COUNT] : -1,
		.pid = (pid_t)order.pid,
		.netns = (uint64_t)order.netns,
	};
	if (order.netns)
		attach(request, &netns_listeners);
	else if (!begin_binding(request, &order, &error))
		api_answer_error(request, 409, "not_attached", error.text);
}

void api_delete_attachment(struct control_request *request)
{
	SCOPED(buffer_release) struct buffer out = api_buffer();
	struct attachment *attachment = attachments_find(request->services->attachments, request->id);

	if (!attachment) {
		api_answer_error(request, 404, "no_attachment", "there is no such attachment");
		return;
	}
	attachment_describe(&out, attachment);
	attachments_remove(attachment, request->user, "asked");
	api_answer_synced(request, &out);
}
