#include "daemon/console/api_call.h"

#include "base/json/writer.h"
#include "base/memory.h"
#include "daemon/io/socket.h"
#include "daemon/keeper/api/control.h"

#include <dirent.h>

void api_call_list_daemons(struct buffer *out, const char *folder)
{
	const struct slice ending = SLICE(CONTROL_SOCKET_ENDING);
	DIR *listing = opendir(folder);

	if (!listing)
		return;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		struct slice name = slice_of(entry->d_name);
		if (slice_ends_with(name, ending))
			jsonw_string(out, NULL, slice_head(name, name.length - ending.length));
	}
	closedir(listing);
}

bool api_call_ask(struct api_call *api_call, const struct api_call_request *request,
                  struct task *owner)
{
	SCOPED(memory_release)
	char *path = memory_format("%s/%.*s" CONTROL_SOCKET_ENDING, request->folder,
	                           SLICE_ARGS(request->daemon));
	int fd = socket_connect_unix(path);

	if (fd < 0)
		return false;
	stream_open(&api_call->stream, fd, owner);
	api_call->is_open = true;
	control_client_write(stream_output(&api_call->stream), request->method, request->path,
	                     request->body);
	return true;
}

bool api_call_finish(struct api_call *api_call, struct control_reply *answer)
{
	struct stream *stream = &api_call->stream;

	while (stream->input == STREAM_OPEN)
		if (!stream_fill(stream))
			return false;
	*answer = control_client_parse(buffer_slice(&stream->in));
	return true;
}

void api_call_close(struct api_call *api_call)
{
	if (api_call->is_open)
		stream_close(&api_call->stream, false);
	api_call->is_open = false;
}
