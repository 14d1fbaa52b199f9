#include "policy/file/input.h"

#include "base/memory.h"
#include "base/os/file.h"

#include <limits.h>
#include <unistd.h>

enum {
	LENGTH_WIDTH = 4
};

/* Links are not resolved, so that a reload finds the new file after a link has been changed. */
static bool set_path(struct policy_input *input, const char *path, struct error *error)
{
	if (path[0] == '/') {
		input->path = arena_copy(&input->arena, slice_of(path));
		return true;
	}

	SCOPED(memory_release) char *folder = getcwd(NULL, 0);
	if (!folder)
		return error_set_errno(error, "cannot find the working folder");
	input->path = slice_of(arena_format(&input->arena, "%s/%s", folder[1] ? folder : "", path));
	return true;
}

bool policy_input_read(struct policy_input *input, const char *path, struct error *error)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(POLICY_FILE_MAX);

	input->ungathered = UINT_MAX;
	if (!path) {
		input->path = SLICE(POLICY_NO_FILE);
		input->text = SLICE("sandboxes: {}");
		return true;
	}
	if (!set_path(input, path, error) || !file_read(path, &text, error))
		return false;
	input->text = arena_copy(&input->arena, buffer_slice(&text));
	return true;
}

void policy_input_encode(struct buffer *out, const struct policy_input *input)
{
	buffer_add_counted(out, input->path, LENGTH_WIDTH);
	buffer_add_counted(out, input->text, LENGTH_WIDTH);
	buffer_add_counted(out, input->overlay, LENGTH_WIDTH);
	buffer_add_counted(out, input->findings, LENGTH_WIDTH);
}

bool policy_input_decode(struct policy_input *input, struct reader *reader)
{
	input->path = arena_copy(&input->arena, reader_counted(reader, LENGTH_WIDTH));
	input->text = arena_copy(&input->arena, reader_counted(reader, LENGTH_WIDTH));
	input->overlay = arena_copy(&input->arena, reader_counted(reader, LENGTH_WIDTH));
	input->findings = arena_copy(&input->arena, reader_counted(reader, LENGTH_WIDTH));
	return !reader->failed && slice_starts_with(input->path, SLICE("/")) &&
	       !slice_has(input->path, '\0');
}

void policy_input_release(struct policy_input *input)
{
	arena_release(&input->arena);
	*input = (struct policy_input){0};
}
