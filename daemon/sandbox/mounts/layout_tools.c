/* Shows tools from outside the system folders: enough for each to run, but not its neighbours. */
#include "daemon/sandbox/mounts/layout.h"

#include "policy/find/machine.h"
#include <dirent.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	FOLDERS_MAX = 512
};

/* Folders of version managers, which hold no credentials and are needed whole. */
static const struct toolchain {
	const char *usual;    /* the default path, relative to the home folder */
	const char *variable; /* gives its path, since $HOME differs inside */
	const char *selector; /* the variable that chooses a version */
	const char *program;  /* a program in another folder that needs it */
} toolchains[] = {
	{".pyenv", "PYENV_ROOT", "PYENV_VERSION", NULL},
	{".rbenv", "RBENV_ROOT", "RBENV_VERSION", NULL},
	{".nodenv", "NODENV_ROOT", "NODENV_VERSION", NULL},
	{".asdf", "ASDF_DATA_DIR", NULL, NULL},
	{".volta", "VOLTA_HOME", NULL, NULL},
	{".rustup", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "cargo"},
	{".local/share/mise", "MISE_DATA_DIR", NULL, NULL},
	{".local/share/uv/python", "UV_PYTHON_INSTALL_DIR", NULL, NULL},
};

/* These folders in the home hold much more than tools, so they are never shown whole. */
static const char mixed_folders[] = "/.cache /.cargo /.config /.local /.local/share /.local/state "
									"/share /Desktop /Documents /Downloads";

static const char *const beside_bin[] = {"lib",     "lib64", "libexec",
                                         "include", "share", "pyvenv.cfg"};

struct search {
	struct layout *layout;
	struct view *view;
	struct buffer *environment;
	const char *roots[COUNT_OF(toolchains)]; /* NULL if missing, or already added */
	/* Folders of programs, whose links we will follow. */
	const char *folders[FOLDERS_MAX];
	size_t folder_count;
};

static bool is_mixed(const struct search *search, const char *path)
{
	const char *home = search->layout->user_home;

	return view_is_within(home, path) || view_is_within(path, "/proc") ||
	       view_is_within(path, "/dev") ||
	       slice_is_listed(slice_of(path), "/tmp /var /var/tmp /run /home /mnt /media /srv") ||
	       (view_is_within(path, home) &&
	        slice_is_listed(slice_of(path + strlen(home)), mixed_folders));
}

/* A project's own tools stay writable. The user's tools do not, even if the whole home is. */
static void show(struct search *search, const char *path)
{
	const struct view_entry *cover = view_cover(search->view, path);

	if (is_mixed(search, path))
		return;
	if (!view_entry_shows_host(cover))
		view_add(search->view, VIEW_SYSTEM, path, NULL);
	else if (view_entry_is_writable(cover) &&
	         view_is_within(search->layout->user_home, cover->path))
		view_guard(search->view, VIEW_FROZEN, path);
}

static void set_variable(struct search *search, const char *name, const char *value)
{
	if (value)
		buffer_format(search->environment, "%s=%s%c", name, value, '\0');
}

static void show_toolchain(struct search *search, size_t index)
{
	const struct toolchain *toolchain = &toolchains[index];
	const char *root = STEAL(search->roots[index]);

	show(search, root);
	set_variable(search, toolchain->variable, root);
	if (toolchain->selector)
		set_variable(search, toolchain->selector, getenv(toolchain->selector));
}

/*
 * Resolves `path`, or returns NULL. A link that an earlier run could have written must not decide
 * what this run sees, so such a link gives NULL. If it leads into a toolchain, as the python of a
 * virtual environment does, that toolchain is still shown.
 */
static const char *resolve_trusted(struct search *search, const char *path)
{
	struct resolved_path resolved = view_resolve(search->view, path);

	for (size_t i = 0; resolved.exists && i < COUNT_OF(toolchains); i++)
		if (search->roots[i] && view_is_within(resolved.path, search->roots[i]))
			show_toolchain(search, i);
	return resolved.exists && !resolved.via_writable_link ? resolved.path : NULL;
}

static void show_folder(struct search *search, const char *folder)
{
	const struct view_entry *cover = view_cover(search->view, folder);

	if (is_mixed(search, folder) || search->folder_count == FOLDERS_MAX ||
	    view_is_within(folder, "/usr") || (cover && cover->kind == VIEW_OTHER_FOLDER))
		return;
	for (size_t i = 0; i < search->folder_count; i++)
		if (strcmp(search->folders[i], folder) == 0)
			return;
	search->folders[search->folder_count++] = folder;
	show(search, folder);
	if (!slice_is_listed(slice_of(basename(folder)), "bin sbin"))
		return;

	const char *prefix = view_parent(search->view, folder);
	for (size_t i = 0; i < COUNT_OF(beside_bin); i++) {
		const char *sibling =
			resolve_trusted(search, view_join(search->view, prefix, beside_bin[i]));
		if (sibling)
			show(search, sibling);
	}
}

static void show_program(struct search *search, const char *link)
{
	static const char modules[] = "/node_modules/";
	const char *program = resolve_trusted(search, link);
	struct stat status;

	if (!program || view_entry_shows_host(view_cover(search->view, program)) ||
	    stat(program, &status) < 0 || !S_ISREG(status.st_mode) || !(status.st_mode & S_IXUSR))
		return;

	const char *package = strstr(program, modules);
	if (package)
		show(search, arena_format(&search->view->arena, "%.*s/node_modules",
		                          (int)(package - program), program));
	else
		show_folder(search, view_parent(search->view, program));
	show(search, program);
}

static void follow_links(struct search *search, const char *folder)
{
	DIR *entries = opendir(folder);

	for (const struct dirent *entry; entries && (entry = readdir(entries));)
		if (entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN)
			show_program(search, view_join(search->view, folder, entry->d_name));
	if (entries)
		closedir(entries);
}

static void find_toolchains(struct search *search)
{
	for (size_t i = 0; i < COUNT_OF(toolchains); i++) {
		const char *root = getenv(toolchains[i].variable);
		if (!root || root[0] != '/')
			root = view_join(search->view, search->layout->user_home, toolchains[i].usual);

		struct resolved_path resolved = view_resolve(search->view, root);
		search->roots[i] = resolved.exists && !resolved.via_writable_link ? resolved.path : NULL;
	}
}

static void show_path_entry(struct search *search, struct slice entry)
{
	const char *folder = slice_starts_with(entry, SLICE("/"))
	                         ? resolve_trusted(search, arena_copy(&search->view->arena, entry).data)
	                         : NULL;

	if (!folder)
		return;
	show_folder(search, folder);
	for (size_t i = 0; i < COUNT_OF(toolchains); i++)
		if (search->roots[i] && toolchains[i].program &&
		    access(view_join(search->view, folder, toolchains[i].program), X_OK) == 0)
			show_toolchain(search, i);
}

/* Programs from `pip install --user` find their modules through $HOME, which differs inside. */
static void set_python_user_base(struct search *search)
{
	const char *base = view_join(search->view, search->layout->user_home, ".local");
	glob_t found;

	if (!view_entry_shows_host(view_cover(search->view, view_join(search->view, base, "lib"))))
		return;
	if (glob(view_join(search->view, base, "lib/python*"), GLOB_NOSORT, NULL, &found) == 0)
		set_variable(search, "PYTHONUSERBASE", base);
	globfree(&found);
}

void layout_add_tools(struct layout *layout, struct buffer *environment)
{
	struct search search = {.layout = layout, .view = &layout->view, .environment = environment};

	find_toolchains(&search);
	for (struct slice rest = slice_of(getenv("PATH")), entry; rest.length;) {
		slice_cut(&rest, ':', &entry);
		show_path_entry(&search, entry);
	}
	for (size_t i = 0; i < search.folder_count; i++)
		follow_links(&search, search.folders[i]);
	set_python_user_base(&search);
}

/* Whether the path leads into the folder, or through a link in it. */
static bool crosses(struct slice path, const char *folder)
{
	SCOPED(view_release) struct view links = {0};
	const char *real = view_resolve(&links, arena_copy(&links.arena, path).data).path;
	const struct view_entry *link;

	TABLE_EACH (link, &links.entries)
		if (view_is_within(link->path, folder))
			return true;
	return !real || view_is_within(real, folder);
}

/* An earlier sandbox may have seen more of the project than this one does. */
const char *layout_trusted_path(struct layout *layout)
{
	struct view *view = &layout->view;
	const char *path = getenv("PATH"), *project = machine_find_project(&view->arena);
	SCOPED(buffer_release) struct buffer kept = buffer_growing(SIZE_MAX);

	for (struct slice rest = slice_of(path ? path : "/usr/bin:/bin"), entry; rest.length;) {
		slice_cut(&rest, ':', &entry);
		if (!slice_starts_with(entry, SLICE("/")))
			continue;

		struct resolved_path resolved = view_resolve(view, arena_copy(&view->arena, entry).data);
		if (resolved.path && !resolved.via_writable_link &&
		    !view_entry_is_writable(view_cover(view, resolved.path)) &&
		    !(project && !view_entry_is_writable(view_cover(view, project)) &&
		      crosses(entry, project)))
			buffer_format(&kept, "%s%.*s", buffer_length(&kept) ? ":" : "", SLICE_ARGS(entry));
	}
	return arena_format(&view->arena, "%s", buffer_text(&kept));
}
