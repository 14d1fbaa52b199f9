/* Masks private files and sockets that are inside a folder which the sandbox sees. */
#include "daemon/sandbox/mounts/layout.h"

#include "base/memory.h"
#include "base/os/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	LIST_MAX = 64 * 1024 * 1024
};

/* These paths are relative to the home folder. */
static const char credentials[] =
	".ssh .gnupg .aws .azure .kube .docker .netrc .npmrc .yarnrc.yml .pypirc .pgpass .my.cnf "
	".git-credentials .vault-token .password-store .Xauthority .mozilla .bash_history .zsh_history "
	".cargo/credentials .cargo/credentials.toml .gem/credentials .m2/settings.xml "
	".gradle/gradle.properties .terraform.d/credentials.tfrc.json .claude/.credentials.json "
	".codex/auth.json .cache/huggingface/token .config/gh .config/gcloud .config/git/credentials "
	".config/containers/auth.json .config/google-chrome .config/chromium .local/share/keyrings";
static const char startup_files[] =
	".profile .bashrc .bash_profile .bash_login .bash_logout .zshrc .zshenv .zprofile .gitconfig "
	".config/git .config/fish .config/systemd .config/autostart";

/* Where another keymoat may keep its keys, its rules and its control sockets. */
static const char *const usual_folders[][2] = {
	{"XDG_CONFIG_HOME", ".config"},
	{"XDG_STATE_HOME", ".local/state"},
};

bool layout_forbid(struct layout *layout, const char *path, struct error *error)
{
	struct view *view = &layout->view;
	struct resolved_path resolved = view_resolve(view, path);
	const struct view_entry *entry;

	if (!resolved.exists) {
		if (resolved.path && view_entry_shows_host(view_cover(view, resolved.path)))
			notice("%s is missing, and will show in the sandbox if it appears", path);
		return true;
	}
	TABLE_EACH (entry, &view->entries)
		if (view_entry_shows_host(entry) && view_is_within(entry->path, resolved.path) &&
		    (entry->kind == VIEW_WORK || strcmp(entry->path, resolved.path) != 0))
			return error_set(error, "a sandbox cannot have %s, since %s is keymoat's own",
			                 entry->path, path);
	view_guard(view, VIEW_FORBIDDEN, resolved.path);
	return true;
}

static void guard_in_home(struct layout *layout, enum view_kind kind, const char *names)
{
	for (struct slice rest = slice_of(names), name; rest.length;) {
		slice_cut(&rest, ' ', &name);
		view_guard(
			&layout->view, kind,
			arena_format(&layout->view.arena, "%s/%.*s", layout->user_home, SLICE_ARGS(name)));
	}
}

/* Creates the folder if the sandbox could, or it could write the rules of its next run there. */
static void hide_own_folder(struct view *view, const char *base)
{
	struct resolved_path resolved =
		view_resolve(view, arena_format(&view->arena, "%s/keymoat", base));
	struct error unwritable;

	if (!resolved.path)
		return;
	if (!resolved.exists && view_entry_is_writable(view_cover(view, resolved.path)))
		(void)!file_make_folders(resolved.path, 0700, &unwritable);
	view_guard(view, VIEW_HIDDEN, resolved.path);
}

static void hide_own_folders(struct layout *layout)
{
	struct view *view = &layout->view;

	hide_own_folder(view, "/etc");
	view_guard(view, VIEW_HIDDEN, "/var/lib/keymoat");
	for (size_t i = 0; i < COUNT_OF(usual_folders); i++) {
		const char *base = getenv(usual_folders[i][0]);
		if (base && base[0] == '/')
			hide_own_folder(view, base);
		hide_own_folder(view, view_join(view, layout->user_home, usual_folders[i][1]));
	}
}

static void hide_if_socket(struct view *view, const char *path)
{
	struct stat status;

	if (lstat(path, &status) == 0 && S_ISSOCK(status.st_mode))
		view_guard(view, VIEW_HIDDEN, path);
}

/* A process can connect to any socket it sees, despite network namespaces and read-only mounts. */
static void hide_sockets(struct layout *layout)
{
	struct view *view = &layout->view;
	SCOPED(buffer_release) struct buffer table = buffer_growing(LIST_MAX);
	SCOPED(fd_close) int fd = open("/proc/net/unix", O_RDONLY | O_CLOEXEC);
	DIR *entries = opendir(layout->work);

	(void)!file_read_all(fd, &table);
	for (struct slice rest = buffer_slice(&table), line; rest.length;) {
		slice_cut(&rest, '\n', &line);
		line = slice_skip(line, slice_find(line, SLICE(" /")) + 1);
		if (line.length)
			hide_if_socket(view, arena_copy(&view->arena, line).data);
	}
	/* /proc/net/unix has no full path for a socket that was bound by a relative name. */
	for (const struct dirent *entry; entries && (entry = readdir(entries));)
		if (entry->d_type == DT_SOCK)
			hide_if_socket(view, view_join(view, layout->work, entry->d_name));
	if (entries)
		closedir(entries);
}

/* Hides what other users cannot read in `folder`, and queues the readable subfolders. */
static void hide_unreadable_entries(struct view *view, const char *folder, struct buffer *queue)
{
	DIR *entries = opendir(folder);
	struct stat status;

	for (const struct dirent *entry; entries && (entry = readdir(entries));) {
		if (entry->d_type == DT_LNK || slice_is_listed(slice_of(entry->d_name), ". ..") ||
		    fstatat(dirfd(entries), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
			continue;

		mode_t open_to_all = S_ISDIR(status.st_mode) ? S_IROTH | S_IXOTH : S_IROTH;
		if ((status.st_mode & open_to_all) != open_to_all)
			view_guard(view, VIEW_HIDDEN, view_join(view, folder, entry->d_name));
		else if (S_ISDIR(status.st_mode))
			buffer_format(queue, "%s/%s%c", folder, entry->d_name, '\0');
	}
	if (entries)
		closedir(entries);
}

/* Root has no capabilities in the sandbox, but can still read the files that it owns. */
static void hide_from_root(struct view *view)
{
	SCOPED(buffer_release) struct buffer queue = buffer_growing(LIST_MAX);

	buffer_add(&queue, SLICE("/etc\0/usr/local/etc\0"));
	while (buffer_length(&queue)) {
		SCOPED(memory_release) char *folder = slice_duplicate(slice_of(buffer_slice(&queue).data));
		buffer_consume(&queue, strlen(folder) + 1);
		hide_unreadable_entries(view, folder, &queue);
	}
}

void layout_hide_private(struct layout *layout)
{
	guard_in_home(layout, VIEW_HIDDEN, credentials);
	guard_in_home(layout, VIEW_FROZEN, startup_files);
	hide_own_folders(layout);
	hide_sockets(layout);
	if (geteuid() == 0)
		hide_from_root(&layout->view);
}
