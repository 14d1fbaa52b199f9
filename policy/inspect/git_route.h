/* The paths that git's servers answer below a repository (gitprotocol-http, and the LFS API). */
#pragma once

#include "base/buffer.h"

enum {
	GIT_REPO_DEPTH_MAX = 24 /* GitLab nests groups twenty deep */
};

enum git_route {
	GIT_ROUTE_UNKNOWN,
	GIT_ROUTE_REFS,
	GIT_ROUTE_FETCH, /* also an archive, and the files of the dumb protocol */
	GIT_ROUTE_PUSH,
	GIT_ROUTE_LFS_BATCH,
	GIT_ROUTE_LFS_DOWNLOAD,
	GIT_ROUTE_LFS_UPLOAD,
	GIT_ROUTE_LFS_LOCK,
};

/* Writes a request's path as one kind of server reads it: "/acme/app.git/info/refs". */
void git_path_read(struct buffer *out, struct slice path, unsigned reading);

/* Whether the path has a letter outside ASCII that some servers treat as an ASCII letter. */
bool git_path_has_double(struct slice path);

/* Takes a route from the end of such a path, and leaves the repository, without its ".git". */
enum git_route git_route_take(struct slice *path, struct slice method);

/*
 * Finds the next place in the path where a repository's name could end and one of git's paths
 * begin, even if that path is not a known route. `*cursor` starts at 0.
 */
MUST_USE bool git_next_repo(struct slice path, size_t *cursor, struct slice *repo);

/* Removes the endings that git's own server tries: "/.git" and ".git". */
struct slice git_repo_bare(struct slice repo);
