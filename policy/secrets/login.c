#include "policy/secrets/login.h"

#define PLACEHOLDER_MARK SLICE("<placeholder>")
#define MIRROR_MARK SLICE("<mirror>")

void login_file_write(struct buffer *out, const struct login_file *file, struct slice placeholder,
                      const char *mirror)
{
	for (struct slice rest = file->text; rest.length;) {
		if (slice_take_prefix(&rest, PLACEHOLDER_MARK)) {
			buffer_add(out, placeholder);
		} else if (mirror && slice_take_prefix(&rest, MIRROR_MARK)) {
			buffer_add_text(out, strstr(mirror, "://") + strlen("://"));
		} else {
			buffer_add(out, slice_head(rest, 1));
			rest = slice_skip(rest, 1);
		}
	}
}

bool login_file_needs_mirror(const struct login_file *file)
{
	return slice_find(file->text, MIRROR_MARK) < file->text.length;
}
