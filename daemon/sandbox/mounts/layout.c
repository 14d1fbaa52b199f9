#include "daemon/sandbox/mounts/layout.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "certs/trust.h"

#include <dirent.h>
#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	PASSWD_MAX = 16 * 1024 * 1024
};

static const char *const system_folders[] = {
	"/usr",    "/bin", "/sbin", "/lib",       "/lib32",     "/lib64",
	"/libx32", "/etc", "/opt",  "/nix/store", "/gnu/store", "/sys/devices/system/cpu",
};

static const char *const scratch_folders[] = {"/tmp", "/var/tmp", "/run"};

/* bubblewrap creates the root folder itself, so this adds the entries of the host's one by one. */
static void add_root(struct view *view, enum view_kind kind)
{
	DIR *entries = opendir("/");

	for (const struct dirent *entry; entries && (entry = readdir(entries));) {
		const char *path = arena_format(&view->arena, "/%s", entry->d_name);
		const struct view_entry *cover = view_cover(view, path);

		if (slice_is_listed(slice_of(entry->d_name), ". .. proc sys dev tmp run .keymoat") ||
		    (cover && cover->kind == VIEW_SYSTEM))
			continue;

		struct resolved_path resolved = view_resolve(view, path);
		if (resolved.exists && strcmp(resolved.path, path) == 0)
			view_add(view, kind, path, NULL);
	}
	if (entries)
		closedir(entries);
}

static bool add_chosen(struct view *view, enum view_kind kind, const char *path,
                       struct error *error)
{
	if (view_is_within(path, "/proc"))
		return error_set(error, "a sandbox cannot have %s: it shows the host's processes", path);
	if (strcmp(path, "/") == 0)
		add_root(view, kind);
	else
		view_add(view, kind, path, NULL);
	return true;
}

static const char *find_user_home(struct view *view)
{
	const char *home = getenv("HOME");

	if (!home || home[0] != '/') {
		const struct passwd *user = getpwuid(geteuid());
		home = user ? user->pw_dir : "/";
	}

	struct resolved_path resolved = view_resolve(view, home);
	return resolved.exists ? resolved.path : "/";
}

bool layout_begin(struct layout *layout, const char *home, struct error *error)
{
	struct view *view = &layout->view;
	SCOPED(memory_release) char *program = realpath("/proc/self/exe", NULL);

	if (!program)
		return error_set_errno(error, "cannot find keymoat's own program");
	view_add(view, VIEW_OTHER_FILE, LAYOUT_PROGRAM, program);
	view_add(view, VIEW_OTHER_FOLDER, LAYOUT_HOME, home);
	for (size_t i = 0; i < COUNT_OF(system_folders); i++) {
		struct resolved_path resolved = view_resolve(view, system_folders[i]);
		if (resolved.exists && !view_cover(view, resolved.path))
			view_add(view, VIEW_SYSTEM, resolved.path, NULL);
	}
	for (size_t i = 0; i < COUNT_OF(scratch_folders); i++)
		view_add(view, VIEW_SCRATCH, scratch_folders[i], NULL);
	layout->user_home = find_user_home(view);
	return add_chosen(view, VIEW_WORK, layout->work, error);
}

bool layout_add_named(struct layout *layout, const char *path, bool writable, struct error *error)
{
	struct view *view = &layout->view;
	struct resolved_path resolved =
		view_resolve(view, path[0] == '/' ? path : view_join(view, layout->work, path));

	if (!resolved.exists)
		return error_set(error, "%s", strerror(errno));
	return add_chosen(view, writable ? VIEW_NAMED_WRITE : VIEW_NAMED_READ, resolved.path, error);
}

/*
 * Mounts the replacement where `path` resolves to. That may be a folder that the sandbox does not
 * see, as when resolv.conf links into /run.
 */
static void replace(struct view *view, enum view_kind kind, const char *path, const char *source)
{
	struct resolved_path resolved = view_resolve(view, path);

	if (resolved.path &&
	    (resolved.exists || !view_entry_shows_host(view_cover(view, resolved.path))))
		view_add(view, kind, resolved.path, source);
}

/* ssh and Java read the home from /etc/passwd, where a user from a directory service is missing. */
static void replace_passwd(struct view *view, const char *user)
{
	SCOPED(buffer_release) struct buffer host = buffer_growing(PASSWD_MAX);
	SCOPED(buffer_release) struct buffer text = buffer_growing(2 * PASSWD_MAX);
	const char *own = arena_format(&view->arena, "%s:", user);
	struct error unreadable;

	buffer_format(&text, "%sx:%u:%u::" LAYOUT_HOME ":/bin/sh\n", own, geteuid(), getegid());
	(void)!file_read("/etc/passwd", &host, &unreadable);
	for (struct slice rest = buffer_slice(&host), line; rest.length;) {
		slice_cut(&rest, '\n', &line);
		if (!slice_starts_with(line, slice_of(own)))
			buffer_format(&text, "%.*s\n", SLICE_ARGS(line));
	}
	replace(view, VIEW_TEXT, "/etc/passwd", buffer_text(&text));
}

void layout_add_settings(struct layout *layout, const char *bundle, const char *user)
{
	struct view *view = &layout->view;

	replace(view, VIEW_TEXT, "/etc/resolv.conf", "nameserver 127.0.0.1\noptions edns0\n");
	replace(view, VIEW_TEXT, "/etc/hosts", "127.0.0.1 localhost keymoat\n::1 localhost\n");
	replace(view, VIEW_TEXT, "/etc/nsswitch.conf",
	        "passwd: files\ngroup: files\nhosts: files dns\nnetworks: files\n"
	        "protocols: files\nservices: files\n");
	replace_passwd(view, user);
	view_add(view, VIEW_OTHER_FILE, LAYOUT_BUNDLE, bundle);
	for (const char *const *path = trust_usual_paths; *path; path++)
		replace(view, VIEW_OTHER_FILE, *path, bundle);
}
