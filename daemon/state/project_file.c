#include "daemon/state/project_file.h"

#include "base/codec/encoding.h"
#include "base/os/file.h"
#include "policy/file/project.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

const char *project_file_path(const struct project *project, struct arena *arena)
{
	return arena_format(arena, "%s/" POLICY_PROJECT_FILE, project->root[1] ? project->root : "");
}

bool project_file_read(const struct project *project, struct arena *arena,
                       struct project_file *file, struct error *error)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(PROJECT_FILE_MAX);
	const char *path = project_file_path(project, arena);
	SCOPED(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW);
	struct stat status;

	*file = (struct project_file){0};
	if (fd < 0 && errno == ELOOP)
		return error_set(error, "%s is a symbolic link, and must be a file of the project", path);
	if (fd < 0 || fstat(fd, &status) < 0)
		return errno == ENOENT || error_set_errno(error, "cannot read %s", path);
	if (!S_ISREG(status.st_mode))
		return error_set(error, "cannot read %s: it is not a regular file", path);
	if (!file_read_all(fd, &text))
		return errno == EFBIG ? error_set(error, "%s is larger than the limit of %d bytes", path,
		                                  PROJECT_FILE_MAX)
		                      : error_set_errno(error, "cannot read %s", path);
	*file = (struct project_file){true, arena_copy(arena, buffer_slice(&text))};
	return true;
}

/* The stored list has one item: the file's bytes in base64, since UTF-16 has NULs. */
bool project_file_read_trusted(const struct project *project, struct arena *arena,
                               struct project_file *file, struct error *error)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(SIZE_MAX / 2);
	struct word_list items;

	*file = (struct project_file){0};
	if (!project_store_read(project, PROJECT_TRUSTED, arena, &items, error))
		return false;
	if (!items.words)
		return true;
	if (items.count != 1 || !base64_decode(&text, slice_of(items.words[0])))
		return error_set(error, "the trusted copy of %s is damaged",
		                 project_file_path(project, arena));
	*file = (struct project_file){true, arena_copy(arena, buffer_slice(&text))};
	return true;
}

bool project_file_trust(const struct project *project, struct project_file file,
                        struct error *error)
{
	SCOPED(buffer_release) struct buffer encoded = buffer_growing(SIZE_MAX / 2);

	base64_encode(&encoded, file.text);

	const char *words[] = {buffer_text(&encoded), NULL};
	return project_store_write(project, PROJECT_TRUSTED,
	                           (struct word_list){file.exists ? words : NULL, 1}, error);
}

bool project_file_equal(struct project_file a, struct project_file b)
{
	return a.exists == b.exists && slice_equal(a.text, b.text);
}
