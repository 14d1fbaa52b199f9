/*
 * Creates the files in which clients look for a login. They hold placeholders, and are mounted
 * read-only for one run. The home outlives the run and the sandbox can write to it, so the home
 * only gets a symbolic link to each file. In a run without the secret, that link dangles.
 */
#include "daemon/sandbox/mounts/layout.h"

#include "base/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#define HOME_FILES "/.keymoat/logins/home/"
#define NAMED_FILES "/.keymoat/logins/named/"

struct login_plan {
	struct view *view;
	const char *home;
	struct buffer *environment;
	struct slice placeholder;
};

/*
 * Creates and opens the parent folders of `path`, following no links. Reduces `path` to its last
 * component.
 */
static int open_parent(const struct login_plan *plan, struct slice *path)
{
	int folder = open(plan->home, O_PATH | O_DIRECTORY | O_CLOEXEC);

	for (struct slice name; folder >= 0 && slice_has(*path, '/');) {
		SCOPED(fd_close) int above = folder;

		slice_cut(path, '/', &name);
		name = arena_copy(&plan->view->arena, name);
		(void)!mkdirat(above, name.data, 0700);
		folder = openat(above, name.data, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	}
	return folder;
}

/* Never replaces an existing file, which may be the only copy of something. */
static void link_from_home(const struct login_plan *plan, const char *path, const char *target)
{
	struct slice name = slice_of(path);
	SCOPED(fd_close) int folder = open_parent(plan, &name);
	char present[PATH_MAX] = "";

	if (folder >= 0 && symlinkat(target, folder, name.data) == 0)
		return;

	int cause = errno;
	if (folder >= 0 && readlinkat(folder, name.data, present, sizeof present - 1) > 0 &&
	    strcmp(present, target) == 0)
		return;
	notice("cannot put a login at ~/%s in the sandbox: %s", path,
	       cause == EEXIST || cause == ENOTDIR ? "remove the file or link that is in the way"
	                                           : strerror(cause));
}

/*
 * Several secrets can share a file that a variable names. A file in the home belongs to the first
 * secret that needs it.
 */
static void add_file(const struct login_plan *plan, const struct login_file *file,
                     const char *mirror)
{
	struct view *view = plan->view;
	const char *path =
		arena_format(&view->arena, "%s%s", file->is_in_home ? HOME_FILES : NAMED_FILES, file->name);
	const struct view_entry *earlier = table_get(&view->entries, slice_of(path));
	SCOPED(buffer_release) struct buffer text = buffer_growing(SIZE_MAX / 2);
	SCOPED(buffer_release) struct buffer own = buffer_growing(SIZE_MAX / 2);

	if ((earlier && file->is_in_home) || (!mirror && login_file_needs_mirror(file)))
		return;
	login_file_write(&own, file, plan->placeholder, mirror);
	/* Two uses of one service can give the same text, and JSON must not be repeated. */
	if (earlier && strstr(earlier->source, buffer_text(&own)))
		return;
	if (earlier)
		buffer_format(&text, "%s\n", earlier->source);
	buffer_add(&text, buffer_slice(&own));
	table_remove(&view->entries, slice_of(path));
	view_add(view, VIEW_TEXT, path, buffer_text(&text));
	if (file->is_in_home)
		link_from_home(plan, file->name, path);
	else if (!earlier)
		buffer_format(plan->environment, "%s=%s%c", file->name, path, '\0');
}

static void add_login(const struct login_plan *plan, const struct service_use *use,
                      const struct login *login)
{
	for (size_t i = 0; i < login->variable_count; i++)
		buffer_format(plan->environment, "%s=%s%c", login->variables[i].name,
		              login->variables[i].value, '\0');
	for (size_t i = 0; i < login->file_count; i++) {
		if (use->mirror_count == 0)
			add_file(plan, &login->files[i], NULL);
		for (size_t j = 0; j < use->mirror_count; j++)
			if (service_mirror_gets_secret(use, &use->mirrors[j]))
				add_file(plan, &login->files[i], use->mirrors[j].url);
	}
}

static void add_secret(const struct login_plan *plan, const struct sandbox *sandbox,
                       const struct secret_spec *secret)
{
	bool is_used = false;

	for (size_t i = 0; i < sandbox->use_count; i++) {
		const struct service_use *use = sandbox->uses[i];
		const struct service_secret *known = service_describe_secret(use, secret);

		if (known)
			add_login(plan, use, &known->login);
		is_used |= known != NULL;
	}
	if (!is_used)
		add_login(plan, &(struct service_use){.service = secret->service},
		          &service_find_secret(secret->service, secret->name)->login);
}

void layout_add_logins(struct layout *layout, const struct sandbox *sandbox,
                       const struct slice *placeholders, const char *home,
                       struct buffer *environment)
{
	for (size_t i = 0; i < sandbox->secret_count; i++)
		if (sandbox->secrets[i]->service && !sandbox->secrets[i]->is_file_only)
			add_secret(&(struct login_plan){&layout->view, home, environment, placeholders[i]},
			           sandbox, sandbox->secrets[i]);
}

void layout_extend_named_file(struct layout *layout, const char *variable, const char *start,
                              const char *text, struct buffer *environment)
{
	struct view *view = &layout->view;
	const char *path = arena_format(&view->arena, NAMED_FILES "%s", variable);
	const struct view_entry *earlier = table_remove(&view->entries, slice_of(path));

	view_add(view, VIEW_TEXT, path,
	         arena_format(&view->arena, "%s\n%s", earlier ? earlier->source : start, text));
	if (!earlier)
		buffer_format(environment, "%s=%s%c", variable, path, '\0');
}
