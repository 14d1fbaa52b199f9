#include "daemon/api/async_client.h"

#include "base/json/writer.h"
#include "base/memory.h"
#include "daemon/api/routes.h"
#include "daemon/io/socket.h"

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

bool api_call_start(struct stream *stream, const struct api_call_request *request,
                    struct task *owner)
{
	SCOPED(memory_release)
	char *path = memory_format("%s/%.*s" CONTROL_SOCKET_ENDING, request->folder,
	                           SLICE_ARGS(request->daemon));
	int fd = socket_connect_unix(path);

	if (fd < 0)
		return false;
	stream_open(stream, fd, owner);
	control_client_write(stream_output(stream), request->method, request->path, request->body);
	return true;
}

bool api_call_finish(struct stream *stream, struct control_reply *answer)
{
	while (stream->input == STREAM_OPEN)
		if (!stream_fill(stream))
			return false;
	*answer = control_client_parse(buffer_slice(&stream->in));
	return true;
}
