#include "daemon/tools/lines.h"

#include "broker/scrub/scrub.h"
#include "daemon/inspect/json/strict_json.h"
#include "daemon/tools/protocol.h"

bool lines_take(struct buffer *in, size_t *searched, bool has_ended, struct slice *line)
{
	struct slice all = buffer_slice(in);

	*searched += slice_find(slice_skip(all, *searched), SLICE("\n"));
	if (*searched == all.length && !(has_ended && all.length))
		return false;
	*line = slice_head(all, *searched);
	buffer_consume(in, *searched + 1);
	*searched = 0;
	return true;
}

void lines_add(struct buffer *out, struct slice text)
{
	char *room = buffer_reserve(out, text.length + 1);

	if (!room)
		return;
	for (size_t i = 0; i < text.length; i++)
		room[i] = (char)(text.data[i] == '\r' || text.data[i] == '\n' ? ' ' : text.data[i]);
	room[text.length] = '\n';
	buffer_commit(out, text.length + 1);
}

static bool is_message(struct slice line)
{
	struct failure failure;
	struct slice value;

	return strict_json_read(line, &value, &failure) &&
	       (strict_json_kind(value) == STRICT_OBJECT || strict_json_kind(value) == STRICT_ARRAY);
}

void lines_add_from_tool(struct buffer *out, const struct scanner *scanner, struct slice line,
                         bool is_standard_output)
{
	SCOPED(arena_release) struct arena arena = {0};
	bool found = false;

	if (scanner)
		line = scrub_text(scanner, &found, line, &arena);

	bool is_event = is_standard_output && is_message(line);
	buffer_add_text(out, is_event ? TOOL_LINE_MESSAGE : TOOL_LINE_LOG);
	lines_add(out, line);
	buffer_add_text(out, is_event ? "\n" : "");
}
