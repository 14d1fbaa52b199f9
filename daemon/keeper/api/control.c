#include "daemon/keeper/api/control.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "daemon/api/routes.h"
#include "daemon/io/socket.h"
#include "daemon/keeper/api/api.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The user at the other end of the socket, or -1. */
static uid_t peer_uid(int fd)
{
	struct ucred peer;
	socklen_t length = sizeof peer;

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 ? peer.uid : (uid_t)-1;
}

/* The folder's mode already keeps other users out. This check holds if someone loosens the mode. */
static bool is_own_user_or_root(int fd)
{
	uid_t uid = peer_uid(fd);

	return uid == geteuid() || uid == 0;
}

static struct control_request *request_of(struct httpd_request *http)
{
	return CONTAINER_OF(http, struct control_request, http);
}

static void serve(struct httpd_request *http, const struct message *head)
{
	struct control_request *request = request_of(http);

	request->services = &CONTAINER_OF(http->httpd, struct control, httpd)->services;
	request->user =
		peer_uid(http->stream.fd) == geteuid() ? request->services->runtime->user : "root";
	request->query = head->query;
	if (http->is_body_unread)
		api_fail(request, 413, "too_large", "a body needs a Content-Length of at most 16 KiB");
	else
		api_route(request, head->method, head->path);
}

static void refuse_malformed(struct httpd_request *http, const char *cause)
{
	api_fail(request_of(http), 400, "malformed", "%s", cause);
}

static void release(struct httpd_request *http)
{
	struct control_request *request = request_of(http);

	if (request->job)
		request->job->free(request->job);
	list_remove(&request->sync.link);
	free(request->delayed_answer);
}

static const struct httpd_options httpd_options = {
	.request_size = sizeof(struct control_request),
	.connections_max = 256,
	.timeout = MINUTE,
	.body_max = 16384,
	.takes_descriptors = true,
	.accepts = is_own_user_or_root,
	.serve = serve,
	.refuse_malformed = refuse_malformed,
	.release = release,
};

bool control_open(struct control *control, const char *state_path, struct error *error)
{
	uint64_t name;

	random_fill(&name, sizeof name);
	SCOPED(memory_release)
	char *temporary = memory_format("%s/%s/%016" PRIx64, state_path, STATE_CONTROL_FOLDER, name);
	SCOPED(memory_release) char *path = memory_format("%s%s", temporary, CONTROL_SOCKET_ENDING);

	/*
	 * The socket gets its final name only once it listens. So if a socket with such a name refuses
	 * a connection, its daemon is dead.
	 */
	SCOPED(fd_close) int fd = socket_listen_unix(temporary, 0600, error);
	if (fd < 0)
		return error_prefix(error, "cannot make the control socket %s", path);
	if (rename(temporary, path) < 0)
		return error_set_errno(error, "cannot make the control socket %s", path);
	control->path = STEAL(path);
	control->httpd.options = &httpd_options;
	httpd_listen(&control->httpd, fd_steal(&fd));
	return true;
}

bool control_publish(struct control *control, const char *state_path, struct error *error)
{
	control->link = memory_format("%s/" STATE_CONTROL_FOLDER CONTROL_SOCKET_ENDING, state_path);
	unlink(control->link);
	return symlink(control->path + strlen(state_path) + 1, control->link) == 0 ||
	       error_set_errno(error, "cannot make the link %s", control->link);
}

void control_close(struct control *control)
{
	if (!control->path)
		return;
	httpd_close(&control->httpd);
	unlink(control->path);
	/* A successor may have taken the link over. */
	if (control->link && access(control->link, F_OK) < 0)
		unlink(control->link);
	free(STEAL(control->link));
	free(STEAL(control->path));
}
