#include "daemon/draft/history.h"

#include "daemon/draft/host_git.h"

enum {
	LOG_MAX = 1024 * 1024 * 1024
};

/* The commits on a branch below draft/ are still new, since the user has not merged them. */
static bool read_log(const struct repository *repository, const struct draft_ref *ref,
                     const char *diff, const char *format, const char *option, struct buffer *out,
                     struct error *error)
{
	buffer_release(out);
	*out = buffer_growing(LOG_MAX);

	bool has_run = host_git_run(
		repository,
		GIT_WORDS("log", "--no-color", "--no-show-signature", "--no-notes", "--no-renames",
	              "--no-ext-diff", "--no-textconv", "--submodule=short", "--root",
	              "--diff-merges=first-parent", diff, format, option, ref->commit, "--not",
	              "--ignore-missing", "HEAD", ("--exclude=" DRAFT_BRANCH_PREFIX "*"), "--branches",
	              "--remotes", "--"),
		-1, out, error);
	return out->overflowed ? error_set(error, "the draft's commits have over 1 GiB of text")
	                       : has_run;
}

bool history_describe(const struct repository *repository, const struct draft_ref *ref,
                      enum history_form form, struct buffer *out, struct error *error)
{
	return form == HISTORY_SUMMARY
	           ? read_log(repository, ref, "--name-status", "--format=%h %s", "--date-order", out,
	                      error)
	           : read_log(repository, ref, "--patch", "--format=medium", "--reverse", out, error);
}

/* A bare repository needs a file named HEAD. */
static bool check_names(const struct repository *repository, struct draft_ref *ref,
                        struct word_list git_paths, struct arena *arena, struct error *error)
{
	SCOPED(buffer_release) struct buffer names = buffer_growing(0);
	struct slice name;

	if (!read_log(repository, ref, "--name-only", "--format=", "-z", &names, error))
		return false;
	for (struct slice rest = buffer_slice(&names); !ref->warning && slice_cut(&rest, '\0', &name);)
		if (name.length && (host_git_reads(git_paths, name.data, true) ||
		                    strcmp(basename(name.data), "HEAD") == 0))
			ref->warning = arena_format(
				arena, "they change %s, a part of git's hooks or configuration", name.data);
	return true;
}

static bool check_content(const struct repository *repository, struct draft_ref *ref,
                          struct word_list placeholders, struct error *error)
{
	SCOPED(buffer_release) struct buffer patch = buffer_growing(0);
	struct slice line;

	if (ref->warning || !placeholders.count)
		return true;
	if (!read_log(repository, ref, "--patch", "--format=", "--unified=0", &patch, error))
		return false;
	for (struct slice rest = buffer_slice(&patch); slice_cut(&rest, '\n', &line);)
		for (size_t i = 0; i < placeholders.count && slice_starts_with(line, SLICE("+")); i++)
			if (slice_find(line, slice_of(placeholders.words[i])) < line.length)
				ref->warning = "they put a placeholder into a file";
	return true;
}

bool history_check(struct draft *draft, const struct repository *repository, struct draft_ref *ref,
                   struct error *error)
{
	struct word_list git_paths, placeholders;

	return host_git_list_paths(repository, repository->root, &draft->arena, &git_paths, error) &&
	       draft_read_placeholders(draft, &placeholders, error) &&
	       check_names(repository, ref, git_paths, &draft->arena, error) &&
	       check_content(repository, ref, placeholders, error);
}
