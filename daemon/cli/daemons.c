#include "daemon/cli/daemons.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "certs/state.h"
#include "daemon/api/client.h"
#include "daemon/api/routes.h"
#include "daemon/cli/config.h"
#include "daemon/io/rights.h"
#include "daemon/io/socket.h"
#include "daemon/wire/http/message.h"
#include "policy/warn/warn_rule.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	ANSWER_MAX = 16 * 1024 * 1024,
	TIMEOUT_SECONDS = 60,
	NOT_RUNNING = -1
};

static bool exchange(int fd, const struct daemon_request *request, struct buffer *received)
{
	const struct timeval timeout = {.tv_sec = TIMEOUT_SECONDS};
	SCOPED(buffer_release) struct buffer out = buffer_growing(REQUEST_HEAD_MAX);

	control_client_write(&out, slice_of(request->method), slice_of(request->path), request->body);
	struct iovec bytes = {(void *)buffer_slice(&out).data, buffer_length(&out)};
	return fcntl(fd, F_SETFL, 0) == 0 &&
	       setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0 &&
	       rights_send(fd, &bytes, 1, request->fds, request->fd_count) == (ssize_t)bytes.iov_len &&
	       file_read_all(fd, received);
}

static int ask_one(const struct invocation *invocation, const char *socket_path,
                   const struct daemon_request *request)
{
	SCOPED(buffer_release) struct buffer received = buffer_growing(ANSWER_MAX);
	SCOPED(fd_close) int fd = socket_connect_unix(socket_path);

	if (fd < 0 && (errno == ECONNREFUSED || errno == ENOENT)) {
		unlink(socket_path);
		return NOT_RUNNING;
	}
	if (fd < 0 || !exchange(fd, request, &received))
		return command_fail_with(STATUS_FAILED, "the daemon at %s does not answer: %s", socket_path,
		                         strerror(errno));

	struct control_reply reply = control_client_parse(buffer_slice(&received));
	SCOPED(json_decrefp)
	json_t *json = reply.status ? json_loadb(reply.body.data, reply.body.length, 0, NULL) : NULL;
	struct daemon_answer answer = {reply.body, json, socket_path, request->context};
	if (json && reply.status == 200)
		return request->callback ? request->callback(invocation, &answer) : STATUS_DONE;
	if (json && reply.status == 421)
		return NOT_RUNNING;

	const char *message = json_string_value(json_object_get(json, "message"));
	if (message)
		notice("%s", message);
	else
		notice("the daemon at %s gave no valid answer", socket_path);
	return json && (reply.status == 400 || reply.status == 422) ? STATUS_USAGE : STATUS_FAILED;
}

static int is_socket(const struct dirent *entry)
{
	return slice_ends_with(slice_of(entry->d_name), SLICE(CONTROL_SOCKET_ENDING));
}

int daemons_ask(const struct invocation *invocation, const struct daemon_request *request)
{
	struct error error;
	SCOPED(memory_release) char *state = config_state(invocation, &error);

	if (!state)
		return command_fail(STATUS_USAGE, &error);
	SCOPED(memory_release) char *folder = memory_format("%s/%s", state, STATE_CONTROL_FOLDER);
	SCOPED(memory_release) struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_socket, alphasort), worst = NOT_RUNNING;
	if (count < 0 && errno != ENOENT) {
		error_set_errno(&error, "cannot read %s", folder);
		return command_fail(STATUS_FAILED, &error);
	}
	for (int i = 0; i < count; i++) {
		SCOPED(memory_release) char *socket = memory_format("%s/%s", folder, entries[i]->d_name);
		int status = ask_one(invocation, socket, request);
		worst = status > worst ? status : worst;
		free(entries[i]);
	}
	if (worst != NOT_RUNNING)
		return worst;
	if (request->needs_no_daemon)
		return STATUS_DONE;
	return command_fail_with(STATUS_FAILED,
	                         "no daemon is running on %s; start one with `keymoat serve`", state);
}

struct collection {
	const char *key; /* NULL to collect the answers themselves */
	json_t *items;
};

static int collect(const struct invocation *invocation, const struct daemon_answer *answer)
{
	const struct collection *collection = answer->context;
	size_t first = json_array_size(collection->items);

	(void)invocation;
	if (collection->key)
		json_array_extend(collection->items, json_object_get(answer->json, collection->key));
	else
		json_array_append(collection->items, answer->json);
	for (size_t i = first; i < json_array_size(collection->items); i++)
		json_object_set_new(json_array_get(collection->items, i), "socket",
		                    json_string_nocheck(answer->socket));
	return STATUS_DONE;
}

int daemons_collect(const struct invocation *invocation, const char *path, const char *key,
                    json_t **items)
{
	struct collection collection = {key, *items = memory_require(json_array())};
	struct daemon_request request = {"GET", path, .callback = collect, .context = &collection};

	return daemons_ask(invocation, &request);
}

int daemons_collect_if_any(const struct invocation *invocation, const char *path, const char *key,
                           json_t **items)
{
	struct collection collection = {key, *items = memory_require(json_array())};
	struct daemon_request request = {"GET", path, .callback = collect, .context = &collection,
	                                 .needs_no_daemon = true};

	return daemons_ask(invocation, &request);
}

int daemons_survey(const struct invocation *invocation, json_t **daemons)
{
	int status = daemons_collect(invocation, API_STATUS, NULL, daemons);

	return json_array_size(*daemons) ? STATUS_DONE : status;
}

int daemon_ask(const struct invocation *invocation, const json_t *daemon,
               const struct daemon_request *request)
{
	int status = ask_one(invocation, daemon_text(daemon, "socket"), request);

	if (status != NOT_RUNNING)
		return status;
	return command_fail_with(STATUS_FAILED, "the daemon has stopped");
}

void daemon_print_warnings(const struct daemon_answer *answer)
{
	const json_t *warnings = json_object_get(answer->json, "warnings");

	for (size_t i = 0; i < json_array_size(warnings); i++) {
		const json_t *warning = json_array_get(warnings, i);
		warning_print(daemon_text(warning, "source"), daemon_text(warning, "message"), NULL);
	}
}

void daemon_print_json(const json_t *item)
{
	SCOPED(json_decrefp) json_t *copy = memory_require(json_deep_copy(item));

	json_object_del(copy, "socket");
	SCOPED(memory_release)
	char *text = memory_require(json_dumps(copy, JSON_COMPACT | JSON_ENSURE_ASCII));
	puts(text);
}

const json_t *daemon_find(const json_t *items, const char *key, const char *value)
{
	for (size_t i = 0; i < json_array_size(items); i++)
		if (strcmp(daemon_text(json_array_get(items, i), key), value) == 0)
			return json_array_get(items, i);
	return NULL;
}

const char *daemon_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

long long daemon_number(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}
