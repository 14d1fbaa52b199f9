#include "daemon/draft/commits.h"

#include "base/os/file.h"
#include "daemon/draft/history.h"
#include "daemon/draft/host_git.h"
#include "daemon/draft/start_point.h"

#include <stdlib.h>

enum {
	LIST_MAX = 16 * 1024 * 1024,
	BRANCHES_MAX = 100,
};

static const char *ask(const struct commits *commits, const char *const *words)
{
	return host_git_ask(commits->repository, words, &commits->draft->arena);
}

static bool run(const struct commits *commits, const char *const *words, struct error *error)
{
	return host_git_run(commits->repository, words, -1, NULL, error);
}

static const char *full_name(const struct commits *commits, const char *branch)
{
	return branch ? arena_format(&commits->draft->arena, "refs/heads/%s", branch) : "HEAD";
}

/* Returns the commit of a branch on the host, or NULL. A `branch` of NULL is HEAD. */
static const char *find_on_host(const struct commits *commits, const char *branch)
{
	return ask(commits, GIT_WORDS("show-ref", "--verify", "--hash", full_name(commits, branch)));
}

/* NULL, which stands for no commit, is an ancestor of every commit. */
static bool is_ancestor(const struct commits *commits, const char *older, const char *newer)
{
	return !older ||
	       (newer && ask(commits, GIT_WORDS("merge-base", "--is-ancestor", older, newer)));
}

/* Keeps the refs that the draft has moved, and writes the revisions for draft_git_pack(). */
static bool choose_refs(struct commits *commits, struct draft_refs all, struct buffer *revisions,
                        struct error *error)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(LIST_MAX);
	SCOPED(buffer_release) struct buffer start = buffer_growing(LIST_MAX);
	SCOPED(table_release) struct table on_host = {0};
	SCOPED(table_release) struct table at_start = {0};
	struct arena *arena = &commits->draft->arena;
	struct slice line, commit;

	if (!host_git_run(commits->repository,
	                  GIT_WORDS("for-each-ref", "--format=%(objectname) %(refname)"), -1, &text,
	                  error))
		return false;
	if (!start_point_read(commits->draft, &start, error))
		return false;
	for (struct slice rest = buffer_slice(&start); slice_cut(&rest, '\n', &line);)
		table_put(&at_start, line, commits);
	for (struct slice rest = buffer_slice(&text); slice_cut(&rest, '\n', &line);) {
		table_put(&on_host, line, commits);
		slice_cut(&line, ' ', &commit);
		buffer_format(revisions, "^%.*s\n", SLICE_ARGS(commit));
	}
	commits->refs = (struct draft_refs){ARENA_NEW(arena, struct draft_ref, all.count + 1), 0};
	for (size_t i = 0; i < all.count; i++) {
		struct draft_ref *ref = &all.items[i];
		const char *own = arena_format(arena, "%s %s", ref->commit, full_name(commits, ref->name));

		if (table_get(&at_start, slice_of(own)))
			continue;
		if (ref->is_head)
			commits->head = ref;
		if (table_get(&on_host, slice_of(own)))
			continue;
		commits->refs.items[commits->refs.count++] = *ref;
		buffer_format(revisions, "%s\n", ref->commit);
	}
	return commits->refs.count <= BRANCHES_MAX ||
	       error_set(error, "the draft has changed more than %d branches", BRANCHES_MAX);
}

/* git calls this a quarantine: it reads the objects of both folders, and writes to the new one. */
static bool divert_objects(const struct commits *commits, const char *objects, struct error *error)
{
	const char *alternates = arena_format(&commits->draft->arena, "%s/info", objects);
	const char *line =
		arena_format(&commits->draft->arena, "%s/objects\n", commits->repository->common);

	return file_make_folders(alternates, 0700, error) &&
	       file_replace(arena_format(&commits->draft->arena, "%s/alternates", alternates),
	                    slice_of(line), 0600, error) &&
	       (setenv("GIT_OBJECT_DIRECTORY", objects, 1) == 0 ||
	        error_set_errno(error, "cannot set a variable"));
}

/* Drops the refs that only lag behind the host's. */
static bool check_refs(struct commits *commits, struct error *error)
{
	size_t kept = 0;

	for (size_t i = 0; i < commits->refs.count; i++) {
		struct draft_ref ref = commits->refs.items[i];
		const char *type = ask(commits, GIT_WORDS("cat-file", "-t", ref.commit));

		if (!type || strcmp(type, "commit") != 0)
			return error_set(error, "%s in the draft is not a commit",
			                 full_name(commits, ref.name));
		if (!run(commits,
		         GIT_WORDS("rev-list", "--quiet", "--objects", ref.commit, "--not", "--all"),
		         error))
			return false;
		if (!is_ancestor(commits, ref.commit, find_on_host(commits, ref.name)))
			commits->refs.items[kept++] = ref;
	}
	commits->refs.count = kept;
	return true;
}

static bool find_warnings(struct commits *commits, struct error *error)
{
	bool has_head = false;

	for (size_t i = 0; i < commits->refs.count; i++) {
		struct draft_ref *ref = &commits->refs.items[i];

		if (!history_check(commits->draft, commits->repository, ref, error))
			return false;
		if (ref->is_head) {
			commits->head = ref;
			has_head = true;
		}
	}
	/* The draft may have checked out a branch that an earlier application made. */
	return has_head || !commits->head ||
	       history_check(commits->draft, commits->repository, commits->head, error);
}

bool commits_fetch(struct commits *commits, const char *objects, struct error *error)
{
	SCOPED(buffer_release) struct buffer revisions = buffer_growing(SIZE_MAX / 2);
	struct draft_refs all;

	if (!draft_git_is_changed(commits->draft, commits->repository))
		return true;
	if (!draft_git_list(commits->draft, commits->repository, &all, error) ||
	    !choose_refs(commits, all, &revisions, error))
		return false;
	if (!commits->refs.count)
		return find_warnings(commits, error);

	SCOPED(fd_close)
	int pack = draft_git_pack(commits->draft, commits->repository, buffer_slice(&revisions), error);
	return pack >= 0 && (!objects || divert_objects(commits, objects, error)) &&
	       host_git_run(commits->repository, GIT_WORDS("unpack-objects", "-q", "--strict"), pack,
	                    NULL, error) &&
	       check_refs(commits, error) && find_warnings(commits, error);
}

bool commits_has_diverged(const struct commits *commits)
{
	const char *host = commits->head ? find_on_host(commits, NULL) : NULL;

	return host && !is_ancestor(commits, host, commits->head->commit) &&
	       !is_ancestor(commits, commits->head->commit, host);
}

static bool is_checked_out(const struct commits *commits, const char *branch)
{
	const char *head = ask(commits, GIT_WORDS("symbolic-ref", "-q", "HEAD"));

	return branch && head && strcmp(head, full_name(commits, branch)) == 0;
}

/* git refuses a name that it would misread, and a branch that any worktree has checked out. */
static bool move_branch(const struct commits *commits, const char *branch, const char *commit,
                        struct error *error)
{
	return run(commits, GIT_WORDS("check-ref-format", full_name(commits, branch)), error) &&
	       run(commits, GIT_WORDS("branch", "--force", "--no-track", "--", branch, commit), error);
}

/* Keeps what the user has staged, and fails if the commits change the same files. */
static bool move_index(const struct commits *commits, const char *from, const char *to,
                       struct error *error)
{
	return run(commits,
	           from ? GIT_WORDS("read-tree", "--no-recurse-submodules", "-m", "-i", from, to)
	                : GIT_WORDS("read-tree", "--no-recurse-submodules", "-m", "-i", to),
	           error);
}

/* git would take a new branch named origin/main in place of the remote's. */
static bool would_shadow(const struct commits *commits, const char *branch)
{
	return ask(commits, GIT_WORDS("rev-parse", "-q", "--verify", "--end-of-options", branch));
}

/* The branch may have the only copy of an earlier draft's commits, so it only moves forward. */
static bool apply_apart(const struct commits *commits, const struct draft_ref *ref,
                        const char **branch, struct error *error)
{
	struct arena *arena = &commits->draft->arena;

	*branch = arena_format(arena, DRAFT_BRANCH_PREFIX "%s/%s", commits->draft->name,
	                       ref->name ? ref->name : "detached");
	for (;; *branch = arena_format(arena, "%s-%.7s", *branch, ref->commit)) {
		const char *old = find_on_host(commits, *branch);

		if (is_ancestor(commits, ref->commit, old))
			return true;
		if (is_ancestor(commits, old, ref->commit))
			return move_branch(commits, *branch, ref->commit, error);
	}
}

/* Sets `*branch` to the host's branch that now has the commits. */
static bool apply_ref(const struct commits *commits, const struct draft_ref *ref,
                      const char **branch, struct error *error)
{
	const char *old = ref->name ? find_on_host(commits, ref->name) : NULL;
	struct error refused;

	*branch = ref->name;
	if (ref->name && !ref->warning &&
	    (old ? is_ancestor(commits, old, ref->commit) : !would_shadow(commits, ref->name))) {
		if (!is_checked_out(commits, ref->name)) {
			if (move_branch(commits, ref->name, ref->commit, &refused))
				return true;
		} else if (commits->head && is_ancestor(commits, ref->commit, commits->head->commit)) {
			return move_index(commits, old, ref->commit, error) &&
			       run(commits,
			           GIT_WORDS("update-ref", "-m", "keymoat draft apply", "HEAD", ref->commit,
			                     old ? old : ""),
			           error);
		}
	}
	return apply_apart(commits, ref, branch, error);
}

static bool follow_head(const struct commits *commits, const char *branch, struct error *error)
{
	const char *from = find_on_host(commits, NULL), *to = commits->head->commit;

	if (is_checked_out(commits, branch) || !is_ancestor(commits, from, to))
		return true;
	if (!move_index(commits, from, to, error) ||
	    !run(commits,
	         GIT_WORDS("symbolic-ref", "-m", "keymoat draft apply", "HEAD",
	                   full_name(commits, branch)),
	         error))
		return false;
	notice("switched to the branch %s", branch);
	return true;
}

bool commits_apply(const struct commits *commits, struct error *error)
{
	const char *head = commits->head ? commits->head->name : NULL;
	bool is_head_new = false;

	for (size_t i = 0; i < commits->refs.count; i++) {
		const struct draft_ref *ref = &commits->refs.items[i];
		const char *branch;

		if (!apply_ref(commits, ref, &branch, error))
			return error_prefix(error, "cannot take %s", full_name(commits, ref->name));
		if (branch == ref->name)
			notice("the branch %s has the draft's commits", branch);
		else
			notice("the commits of the draft's %s are on the branch %s, since %s",
			       ref->name ? ref->name : "HEAD", branch,
			       ref->warning ? ref->warning : "yours cannot take them");
		if (ref->is_head) {
			head = branch;
			is_head_new = true;
		}
	}
	/* An interrupted application may have made the branch and not yet switched to it. */
	if (!commits->head || !head || commits->head->warning ||
	    (!is_head_new && is_ancestor(commits, commits->head->commit, find_on_host(commits, NULL))))
		return true;

	const char *tip = find_on_host(commits, head);
	return !tip || strcmp(tip, commits->head->commit) != 0 || follow_head(commits, head, error);
}
