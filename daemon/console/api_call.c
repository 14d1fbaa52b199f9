#include "daemon/console/api_call.h"

#include "base/json/writer.h"
#include "base/memory.h"
#include "daemon/io/socket.h"
#include "daemon/keeper/api/control.h"

#include <dirent.h>

void relay_list_daemons(struct buffer *out, const char *folder)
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

bool relay_ask(struct relay *relay, const struct relay_request *request, struct task *owner)
{
	SCOPED(memory_release)
	char *path = memory_format("%s/%.*s" CONTROL_SOCKET_ENDING, request->folder,
	                           SLICE_ARGS(request->daemon));
	int fd = socket_connect_unix(path);

	if (fd < 0)
		return false;
	stream_open(&relay->stream, fd, owner);
	relay->is_open = true;
	control_client_write(stream_output(&relay->stream), request->method, request->path,
	                     request->body);
	return true;
}

bool relay_finish(struct relay *relay, struct control_reply *answer)
{
	struct stream *stream = &relay->stream;

	while (stream->input == STREAM_OPEN)
		if (!stream_fill(stream))
			return false;
	*answer = control_client_parse(buffer_slice(&stream->in));
	return true;
}

void relay_close(struct relay *relay)
{
	if (relay->is_open)
		stream_close(&relay->stream, false);
	relay->is_open = false;
}
