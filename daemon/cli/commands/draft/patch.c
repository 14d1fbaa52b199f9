#include "daemon/cli/commands/draft/patch.h"

#include "base/codec/encoding.h"
#include "base/memory.h"
#include "base/os/file.h"
#include "base/os/launch.h"
#include "daemon/cli/command.h"

#include <stdio.h>
#include <unistd.h>

enum {
	CONTENT_MAX = 8 * 1024 * 1024,
	BINARY_TEST_LENGTH = 80, /* a shell refuses to run a file with a NUL in this part */
	DIFF_DIFFERS = 1,
};

void patch_print_lines(const char *prefix, struct slice text)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(SIZE_MAX / 2);

	for (struct slice line, part; text.length;) {
		slice_cut(&text, '\n', &line);
		buffer_add_text(&out, prefix);
		for (bool has_tab = true; has_tab;) {
			has_tab = slice_cut(&line, '\t', &part);
			printable_encode(&out, part);
			buffer_add_byte(&out, has_tab ? '\t' : '\n');
		}
	}
	command_print(buffer_slice(&out));
}

static bool read_content(int root, const char *path, const struct stat *status, struct buffer *out,
                         struct error *error)
{
	if (!S_ISREG(status->st_mode))
		return true;

	SCOPED(fd_close) int fd = layers_open_file(root, path);
	return (fd >= 0 && file_read_all(fd, out)) || out->overflowed ||
	       error_set_errno(error, "cannot read %s", path);
}

/* A NUL further on does not count, or it could hide a script's text from the reader. */
static bool is_binary(const struct buffer *content)
{
	struct slice rest = slice_head(buffer_slice(content), BINARY_TEST_LENGTH), line;

	slice_cut(&rest, '\n', &line);
	return slice_has(line, '\0') || slice_starts_with(line, SLICE("\x89PNG"));
}

static void print_name(const char *prefix, const char *path, const struct stat *status)
{
	fputs(prefix, stdout);
	command_print_escaped(S_ISREG(status->st_mode) ? path : "/dev/null");
	putchar('\n');
}

/* diff reads copies, since the draft's file may be changing. */
static bool print_hunks(struct slice old, struct slice new, struct error *error)
{
	SCOPED(buffer_release) struct buffer hunks = buffer_growing(SIZE_MAX / 2);
	SCOPED(fd_close) int before = file_from_bytes(old);
	SCOPED(fd_close) int after = file_from_bytes(new);
	SCOPED(memory_release) char *path = memory_format("/proc/%d/fd/%d", getpid(), before);
	const char *const words[] = {"diff", "--unified", "--text", path, "-", NULL};
	int status = launch_and_wait(words, after, &hunks, error);

	if (status != 0 && status != DIFF_DIFFERS)
		return error_prefix(error, "diff failed");

	struct slice rest = buffer_slice(&hunks);
	patch_print_lines("", slice_skip(rest, slice_find(rest, SLICE("\n@@")) + 1));
	return true;
}

bool patch_print(const struct changes *changes, const struct change *change, bool is_text,
                 struct error *error)
{
	const struct layer_entry *entry = change->entry;
	SCOPED(buffer_release) struct buffer old = buffer_growing(CONTENT_MAX);
	SCOPED(buffer_release) struct buffer new = buffer_growing(CONTENT_MAX);

	if (change->kind == CHANGE_MODE ||
	    (!S_ISREG(entry->host.st_mode) && !S_ISREG(entry->draft.st_mode)))
		return true;
	if (!read_content(changes->layers.host, entry->path, &entry->host, &old, error) ||
	    !read_content(changes->layers.draft, entry->path, &entry->draft, &new, error))
		return false;
	print_name("\n--- ", entry->path, &entry->host);
	print_name("+++ ", entry->path, &entry->draft);
	if (old.overflowed || new.overflowed || (!is_text && (is_binary(&old) || is_binary(&new)))) {
		printf("Not shown: the file is %s. It had %jd bytes, and has %jd in the draft.\n",
		       old.overflowed || new.overflowed ? "too large" : "binary",
		       (intmax_t)entry->host.st_size, (intmax_t)entry->draft.st_size);
		return true;
	}
	if (buffer_length(&old) && buffer_length(&new))
		return print_hunks(buffer_slice(&old), buffer_slice(&new), error);
	patch_print_lines("-", buffer_slice(&old));
	patch_print_lines("+", buffer_slice(&new));
	return true;
}
