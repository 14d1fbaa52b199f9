#include "policy/inspect/specs/git.h"

#include "policy/inspect/git_route.h"
#include "policy/net/path.h"

enum {
	LIST_DELETABLE = LIST_OWN,
	LIST_OPTIONS
};

static enum ruling weigh_delete(const struct entry_list *lists, struct slice ref)
{
	if (!names_match(&lists[LIST_DELETABLE].names, ref))
		return RULING_REFUSE;
	return names_match(&lists[LIST_ASKED].names, ref) ? RULING_ASK : RULING_ALLOW;
}

/*
 * On GitLab these push options merge into another branch, and on Gitea they publish the repository.
 * Only the last word counts, since GitLab also takes "mr.", leading dots, and space around a word.
 */
static bool reaches_past_refs(struct slice option)
{
	struct slice word;

	while (slice_cut(&option, '.', &word))
		continue;
	while (word.length && (uint8_t)word.data[0] <= ' ')
		word = slice_skip(word, 1);
	while (word.length && (uint8_t)word.data[word.length - 1] <= ' ')
		word.length--;
	return slice_is_listed(word, "auto_merge merge_when_pipeline_succeeds private template");
}

static enum ruling weigh_option(const struct entry_list *lists, struct slice option)
{
	bool is_allowed = lists[LIST_OPTIONS].is_given ? names_match(&lists[LIST_OPTIONS].names, option)
	                                               : !reaches_past_refs(option);

	return is_allowed ? RULING_ALLOW : RULING_REFUSE;
}

/* Never asks: the push that follows is held for approval, and nobody should be asked twice. */
static enum ruling weigh_lfs_write(const struct entry_list *lists, struct slice ref)
{
	bool may_push = ref.length ? act_weigh_name(lists, ref) != RULING_REFUSE
	                           : lists[LIST_ALLOWED].names.count || lists[LIST_ASKED].names.count;

	return may_push ? RULING_ALLOW : RULING_REFUSE;
}

static bool only_reads(struct slice method, struct slice path)
{
	SCOPED(buffer_release) struct buffer read = buffer_growing(path.length + 1);

	git_path_read(&read, path, PATH_EXACT);

	struct slice repo = buffer_slice(&read);
	enum git_route route = git_route_take(&repo, method);
	return route == GIT_ROUTE_REFS || route == GIT_ROUTE_FETCH || route == GIT_ROUTE_LFS_DOWNLOAD;
}

const struct act_kind act_fetch = {"fetch", "fetch", act_weigh_allow, NULL};
const struct act_kind act_push_start = {"push_start", "start of a push", act_weigh_allow, NULL};
const struct act_kind act_push = {"push", "push", act_weigh_name, NULL};
const struct act_kind act_delete = {"delete", "delete", weigh_delete, NULL};
const struct act_kind act_push_option = {"option", "push option", weigh_option, NULL};
const struct act_kind act_lfs_download = {"lfs_download", "LFS download", act_weigh_allow, NULL};
const struct act_kind act_lfs_upload = {"lfs_upload", "LFS upload", weigh_lfs_write, NULL};
const struct act_kind act_lfs_lock = {"lfs_lock", "LFS lock", weigh_lfs_write, NULL};

const struct inspector_spec git_spec = {
	.name = "git",
	.reason = REASON_GIT_REF,
	.acts = (const struct act_kind *const[]){&act_fetch, &act_push_start, &act_push, &act_delete,
                                             &act_push_option, &act_lfs_download, &act_lfs_upload,
                                             &act_lfs_lock, NULL},
	.key = "git",
	.place_key = "repo",
	.example = "github.com/acme/app",
	.keys = {{"push", ENTRY_REFS, LIST_ALLOWED},
             {"ask", ENTRY_REFS, LIST_ASKED},
             {"delete", ENTRY_REFS, LIST_DELETABLE},
             {"options", ENTRY_NAMES, LIST_OPTIONS}},
	.methods = "GET HEAD POST PUT",
	.is_repo = true,
	.usual_path_end = "/git-receive-pack",
	.passes_without_acts = only_reads,
};
