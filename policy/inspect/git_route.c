#include "policy/inspect/git_route.h"

#include "base/text/name.h"
#include "policy/net/path.h"

/* Routes are matched at the end of a path, as servers match them. The first match wins. */
static const struct {
	const char *ending; /* a star is one segment */
	const char *methods;
	enum git_route route;
} routes[] = {
	{"/git-receive-pack", "POST", GIT_ROUTE_PUSH},
	{"/git-upload-pack", "POST", GIT_ROUTE_FETCH},
	{"/git-upload-archive", "POST", GIT_ROUTE_FETCH},
	{"/info/refs", "GET HEAD", GIT_ROUTE_REFS},
	{"/info/lfs/objects/batch", "POST", GIT_ROUTE_LFS_BATCH},
	{"/info/lfs/locks/verify", "POST", GIT_ROUTE_LFS_DOWNLOAD},
	{"/info/lfs/locks/*/unlock", "POST", GIT_ROUTE_LFS_LOCK},
	{"/info/lfs/locks", "POST", GIT_ROUTE_LFS_LOCK},
	{"/info/lfs/locks", "GET HEAD", GIT_ROUTE_LFS_DOWNLOAD},
	{"/info/lfs/verify", "POST", GIT_ROUTE_LFS_UPLOAD},
	{"/info/lfs/objects/verify", "POST", GIT_ROUTE_LFS_UPLOAD},
	{"/info/lfs/objects/*/verify", "POST", GIT_ROUTE_LFS_UPLOAD},
	{"/info/lfs/objects/*", "GET HEAD", GIT_ROUTE_LFS_DOWNLOAD},
	{"/info/lfs/objects/*", "PUT", GIT_ROUTE_LFS_UPLOAD},
	{"/info/lfs/objects/*/*", "GET HEAD", GIT_ROUTE_LFS_DOWNLOAD},
	{"/info/lfs/objects/*/*", "PUT", GIT_ROUTE_LFS_UPLOAD},
	{"/gitlab-lfs/objects/*", "GET HEAD", GIT_ROUTE_LFS_DOWNLOAD},
	{"/gitlab-lfs/objects/*/*", "PUT", GIT_ROUTE_LFS_UPLOAD},
	{"/objects/*/*", "GET HEAD", GIT_ROUTE_FETCH},
	{"/head", "GET HEAD", GIT_ROUTE_FETCH},
};

void git_path_read(struct buffer *out, struct slice path, unsigned reading)
{
	SCOPED(path_form_release) struct path_form form = {0};
	struct slice segments = path_read(&form, path, PATH_LOOSE | reading);

	for (struct slice segment; slice_cut(&segments, '\0', &segment);) {
		buffer_add_byte(out, '/');
		name_fold(out, segment);
	}
}

bool git_path_has_double(struct slice path)
{
	SCOPED(path_form_release) struct path_form form = {0};
	struct slice segments = path_read(&form, path, PATH_EXACT);

	while (segments.length) {
		bool is_ascii = (uint8_t)segments.data[0] < 0x80;
		if ((uint8_t)name_take_folded(&segments) < 0x80 && !is_ascii)
			return true;
	}
	return false;
}

/* The result includes the segment's leading slash. */
static struct slice take_last_segment(struct slice *path)
{
	struct slice whole = *path;

	while (path->length && path->data[--path->length] != '/')
		continue;
	return slice_skip(whole, path->length);
}

static bool take_ending(struct slice *path, struct slice ending)
{
	struct slice rest = *path;

	while (ending.length) {
		struct slice wanted = take_last_segment(&ending), found = take_last_segment(&rest);
		if (!slice_equal(wanted, found) && !(found.length && slice_equal(wanted, SLICE("/*"))))
			return false;
	}
	*path = rest;
	return true;
}

struct slice git_repo_bare(struct slice repo)
{
	static const struct slice endings[] = {SLICE_INIT("/.git"), SLICE_INIT(".git")};

	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (slice_ends_with(repo, endings[i]))
			repo.length -= endings[i].length;
	return repo;
}

enum git_route git_route_take(struct slice *path, struct slice method)
{
	for (size_t i = 0; i < COUNT_OF(routes); i++) {
		if (slice_is_listed(method, routes[i].methods) &&
		    take_ending(path, slice_of(routes[i].ending))) {
			*path = git_repo_bare(*path);
			return routes[i].route;
		}
	}
	return GIT_ROUTE_UNKNOWN;
}

/*
 * Only these segments are git's. A forge serves web pages under others, below the name without
 * ".git".
 */
static bool is_of_git(struct slice segment)
{
	return slice_starts_with(segment, SLICE("git-")) ||
	       slice_is_listed(segment, "info objects refs head packed-refs hooks config gitlab-lfs");
}

bool git_next_repo(struct slice path, size_t *cursor, struct slice *repo)
{
	struct slice rest = slice_skip(path, 1), segment;

	/* The extra level is for a "/.git". */
	for (size_t depth = 0, length = 0; rest.length && depth <= GIT_REPO_DEPTH_MAX + 1; depth++) {
		*repo = slice_head(path, length);
		slice_cut(&rest, '/', &segment);
		length += 1 + segment.length;
		if (depth >= *cursor && (is_of_git(segment) || slice_ends_with(*repo, SLICE(".git")))) {
			*cursor = depth + 1;
			*repo = git_repo_bare(*repo);
			return true;
		}
	}
	return false;
}
