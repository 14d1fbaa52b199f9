#include "daemon/draft/draft_git.h"

#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/text/number.h"
#include "daemon/draft/layers.h"
#include "daemon/sandbox/run/jail_command.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* git would wait for ever on a pipe that the sandbox left in the repository. */
#define LIST_TIMEOUT (30 * SECOND)
#define PACK_TIMEOUT (10 * MINUTE)

enum {
	LIST_MAX = 16 * 1024 * 1024,
	SHA1_DIGITS = 40,
	SHA256_DIGITS = 64,
	BRANCH_NAME_MAX = 1024,
};

static const char list_script[] =
	"git for-each-ref --format='%(objectname)%(HEAD)%(refname)' refs/heads || exit\n"
	"git symbolic-ref -q HEAD >/dev/null || printf '%s*HEAD\\n' \"$(git rev-parse --verify HEAD)\"";
static const char pack_script[] = "exec git pack-objects -q --revs --stdout";

static bool parse_ref(struct slice line, struct arena *arena, struct draft_ref *ref)
{
	size_t digits = 0;

	while (digits < line.length && number_digit(line.data[digits]) >= 0)
		digits++;

	struct slice name = slice_skip(line, digits);
	ref->commit = arena_copy(arena, slice_head(line, digits)).data;
	ref->is_head = slice_take_prefix(&name, SLICE("*"));
	if (digits != SHA1_DIGITS && digits != SHA256_DIGITS)
		return false;
	if (ref->is_head && slice_equal(name, SLICE("HEAD")))
		return true;
	if ((!ref->is_head && !slice_take_prefix(&name, SLICE(" "))) ||
	    !slice_take_prefix(&name, SLICE("refs/heads/")))
		return false;
	ref->name = arena_copy(arena, name).data;
	return name.length && name.length <= BRANCH_NAME_MAX && !slice_has(name, '\0');
}

bool draft_refs_parse(struct slice text, struct arena *arena, struct draft_refs *refs)
{
	struct slice line;
	size_t count = 0;

	for (struct slice rest = text; slice_cut(&rest, '\n', &line);)
		count++;
	*refs = (struct draft_refs){ARENA_NEW(arena, struct draft_ref, count + 1), 0};
	while (slice_cut(&text, '\n', &line))
		if (!parse_ref(line, arena, &refs->items[refs->count++]))
			return false;
	return line.length == 0;
}

bool draft_git_is_changed(struct draft *draft, const struct repository *repository)
{
	struct error unused;

	if (!repository->common || draft->git.lower)
		return repository->common && access(draft->git.upper, F_OK) == 0;

	SCOPED(fd_close) int upper = overlayfs_open_upper(&draft->files, &unused);
	const char *inside = repository->common + strlen(draft->files.lower);
	return *inside && layers_has(upper, inside + 1);
}

/*
 * The sandbox has no network and sees no working tree. GIT_COMMON_DIR keeps git to the host's
 * configuration, which no run can write. So nothing in the draft can make git run a command, or put
 * a file into the pack that the draft's runs could not read.
 */
static bool run_script(struct draft *draft, const struct repository *repository, const char *script,
                       struct jail_command command, struct error *error)
{
	const struct overlayfs *written = draft->git.lower ? &draft->git : &draft->files;
	struct layout layout = {.work = repository->common,
	                        .overlays = {{written->lower, written->upper, NULL}}};
	SCOPED(buffer_release) struct buffer environment = buffer_growing(SIZE_MAX / 2);
	const char *home = draft_path(draft, "home");

	command.words = (const char *const[]){"/bin/sh", "-c", script, NULL};
	bool has_run = file_make_folders(home, 0700, error) && layout_begin(&layout, home, error);
	if (has_run) {
		layout_add_tools(&layout, &environment);
		buffer_format(&environment, "PATH=%s%cGIT_DIR=%s%cGIT_COMMON_DIR=%s%c",
		              layout_trusted_path(&layout), '\0', repository->folder, '\0',
		              repository->common, '\0');
		buffer_add(&environment, SLICE("GIT_NO_REPLACE_OBJECTS=1\0"));
		command.environment = buffer_slice(&environment);
		has_run = jail_command_run(&layout, &command, error);
	}
	view_release(&layout.view);
	return has_run || error_prefix(error, "cannot read the draft's repository");
}

bool draft_git_list(struct draft *draft, const struct repository *repository,
                    struct draft_refs *refs, struct error *error)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(LIST_MAX);
	SCOPED(fd_close) int list = file_from_bytes(SLICE(""));

	if (!run_script(draft, repository, list_script,
	                (struct jail_command){.input = list, .output = list, .timeout = LIST_TIMEOUT},
	                error))
		return false;
	return (lseek(list, 0, SEEK_SET) == 0 && file_read_all(list, &text) &&
	        draft_refs_parse(buffer_slice(&text), &draft->arena, refs)) ||
	       error_set(error, "cannot read the draft's repository: its branches are damaged");
}

int draft_git_pack(struct draft *draft, const struct repository *repository, struct slice revisions,
                   struct error *error)
{
	SCOPED(fd_close) int input = file_from_bytes(revisions);
	SCOPED(fd_close) int pack = open(draft->folder, O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);

	if (input < 0 || pack < 0) {
		error_write_errno(error, "cannot make a file in %s", draft->folder);
		return -1;
	}
	if (!run_script(draft, repository, pack_script,
	                (struct jail_command){.input = input, .output = pack, .timeout = PACK_TIMEOUT},
	                error))
		return -1;
	lseek(pack, 0, SEEK_SET);
	return fd_steal(&pack);
}
