#include "daemon/sandbox/run/jail.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "daemon/io/channel.h"
#include "daemon/ipc/messages.h"
#include "daemon/sandbox/run/init.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	ERRORS_MAX = 64 * 1024,
	FIRST_TEXT_FD = CHILD_CHANNEL_FD + 1,
};

/*
 * Each namespace is named, because --unshare-all silently skips some that it cannot create. Nested
 * user namespaces are disabled: in one, a process could escape our mounts and rename the files that
 * they protect.
 */
static const char isolation[] =
	"--unshare-user --unshare-ipc --unshare-pid --unshare-net --unshare-uts --unshare-cgroup "
	"--disable-userns --cap-drop ALL --die-with-parent --new-session --as-pid-1 "
	"--hostname keymoat --proc /proc --dev /dev";

/* Fragments of bubblewrap's errors, with advice for each. NULL stands for `namespace_hint`. */
static const struct {
	struct slice symptom;
	const char *hint;
} hints[] = {
	{SLICE_INIT("mount overlayfs"),
     "a draft needs overlayfs of Linux 5.11 or later, a project with no mount inside it, and a "
     "state folder on a local file system that is not an overlay itself"},
	{SLICE_INIT("Unknown option"), "install bubblewrap 0.8 or later"},
	{SLICE_INIT("mount proc"), "in a container, start that with --privileged"},
	{SLICE_INIT("amespace"), NULL},
	{SLICE_INIT("uid map"), NULL},
	{SLICE_INIT("RTM_NEW"), NULL},
	{SLICE_INIT("make / slave"), NULL},
};

static const char namespace_hint[] =
	"keymoat needs user namespaces. On Ubuntu 23.10 and later, load the AppArmor profile that "
	"comes with it (keymoat.apparmor), and add the program's path there unless it is in /usr/bin "
	"or /usr/local/bin; elsewhere run `sudo sysctl user.max_user_namespaces=10000`, "
	"and set kernel.unprivileged_userns_clone=1 if that exists; in a container, start that with "
	"--privileged";

struct launch {
	struct arena *arena;
	struct buffer words; /* bubblewrap's argv, as an array of pointers */
	const char **texts;
	int text_count;
	const struct layout *layout;
	const char *scratch_size; /* or NULL */
};

static void add(struct launch *launch, const char *option, const char *first, const char *second)
{
	const char *words[] = {option, first, second};

	for (size_t i = 0; i < COUNT_OF(words) && words[i]; i++)
		buffer_add(&launch->words, slice_make(&words[i], sizeof words[i]));
}

static bool is_masked_folder(const struct view_entry *entry)
{
	struct stat status;

	return (entry->kind == VIEW_HIDDEN || entry->kind == VIEW_REPLACED ||
	        entry->kind == VIEW_FORBIDDEN) &&
	       stat(entry->path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool is_named_socket(const struct view_entry *entry)
{
	struct stat status;

	return (entry->kind == VIEW_NAMED_READ || entry->kind == VIEW_NAMED_WRITE) &&
	       stat(entry->path, &status) == 0 && S_ISSOCK(status.st_mode);
}

static void add_entry(struct launch *launch, const struct view_entry *entry)
{
	static const char *const options[] = {
		[VIEW_PINNED] = "--bind",       [VIEW_LINK] = "--symlink",
		[VIEW_SYSTEM] = "--ro-bind",    [VIEW_WORK] = "--bind",
		[VIEW_FROZEN] = "--ro-bind",    [VIEW_NAMED_READ] = "--ro-bind",
		[VIEW_NAMED_WRITE] = "--bind",  [VIEW_OTHER_FILE] = "--ro-bind",
		[VIEW_OTHER_FOLDER] = "--bind",
	};
	const char *path = entry->path;

	/* bubblewrap follows links, so the remasker makes the mounts of a link and on a link. */
	if (entry->kind == VIEW_FROZEN_LINK)
		return;
	if (entry->kind == VIEW_SCRATCH || is_masked_folder(entry)) {
		if (entry->kind == VIEW_SCRATCH && launch->scratch_size)
			add(launch, "--size", launch->scratch_size, NULL);
		add(launch, "--tmpfs", path, NULL);
	} else if (entry->kind == VIEW_HIDDEN || entry->kind == VIEW_REPLACED ||
	           entry->kind == VIEW_FORBIDDEN) {
		/* Mounted nodev, so opening it fails. */
		add(launch, "--ro-bind", "/dev/null", path);
	} else if (entry->kind == VIEW_TEXT) {
		/* --ro-bind-data unlinks its file, which then has no real path and cannot be mounted again.
		 */
		add(launch, "--perms", "0644", NULL);
		add(launch, view_is_within(path, "/.keymoat") ? "--file" : "--ro-bind-data",
		    arena_format(launch->arena, "%d", FIRST_TEXT_FD + launch->text_count), path);
		launch->texts[launch->text_count++] = entry->source;
	} else if (entry->kind == VIEW_NAMED_WRITE && view_is_within(path, "/dev")) {
		add(launch, "--dev-bind", path, path);
	} else {
		add(launch, options[entry->kind], entry->source ? entry->source : path, path);
	}
}

static void add_arguments(struct launch *launch, struct layout *layout)
{
	/* bubblewrap's /dev, which holds /dev/shm, is a scratch folder whose size cannot be set. */
	bool seals_dev = layout->scratch_size && !view_cover(&layout->view, "/dev");

	if (layout->scratch_size)
		launch->scratch_size = arena_format(launch->arena, "%" PRIu64, layout->scratch_size);
	if (seals_dev)
		view_add(&layout->view, VIEW_SCRATCH, "/dev/shm", NULL);

	const struct view_entry **entries = view_finish(&layout->view);

	launch->texts = ARENA_NEW(launch->arena, const char *, layout->view.entries.count);
	add(launch, "bwrap", NULL, NULL);
	for (struct slice rest = slice_of(isolation), word; rest.length;) {
		slice_cut(&rest, ' ', &word);
		add(launch, arena_copy(launch->arena, word).data, NULL, NULL);
	}
	for (size_t i = 0; entries[i]; i++)
		add_entry(launch, entries[i]);
	for (size_t i = 0; entries[i]; i++)
		if (is_masked_folder(entries[i]))
			add(launch, "--remount-ro", entries[i]->path, NULL);
	if (seals_dev)
		add(launch, "--remount-ro", "/dev", NULL);
	/* Root owns the kernel's settings in /proc, and needs no capability to write them. */
	if (geteuid() == 0)
		add(launch, "--remount-ro", "/proc", NULL);
	add(launch, "--remount-ro", "/", NULL);
	add(launch, "--chdir", layout->work, NULL);
	add(launch, LAYOUT_PROGRAM, ROLE_SANDBOX_INIT, NULL);
	for (size_t i = 0; entries[i]; i++)
		if (is_named_socket(entries[i]))
			add(launch, entries[i]->path, NULL, NULL);
	buffer_add(&launch->words, slice_make(&(const char *){NULL}, sizeof(const char *)));
}

static char *search_path(const struct view *view, bool system_only)
{
	const char *path = getenv("PATH");

	for (struct slice rest = slice_of(path ? path : "/usr/bin:/bin"), folder; rest.length;) {
		slice_cut(&rest, ':', &folder);
		if (system_only && !slice_is_listed(folder, "/usr/local/bin /usr/bin /bin"))
			continue;
		SCOPED(memory_release) char *name = memory_format("%.*s/bwrap", SLICE_ARGS(folder));
		SCOPED(memory_release) char *real = realpath(name, NULL);
		if (!real || !slice_starts_with(folder, SLICE("/")) || access(real, X_OK) < 0)
			continue;
		if (!view_entry_is_writable(view_cover(view, name)) &&
		    !view_entry_is_writable(view_cover(view, real)))
			return STEAL(real);
	}
	return NULL;
}

/*
 * bubblewrap runs unconfined, so it is never taken from a folder that this sandbox can write. The
 * system folders come first, since another project's sandbox may have written to any other folder
 * on PATH.
 */
static char *find_bubblewrap(const struct view *view, struct error *error)
{
	char *program = search_path(view, true);

	program = program ? program : search_path(view, false);
	if (!program)
		error_write(error,
		            "there is no bwrap on PATH, outside the folders that the sandbox may write: "
		            "install bubblewrap, as with `sudo apt-get install bubblewrap`");
	return program;
}

static bool place_text(const char *text, int number)
{
	int fd = memfd_create("keymoat-text", 0);

	return fd == number && file_write_all(fd, slice_of(text)) && lseek(fd, 0, SEEK_SET) == 0;
}

/* bubblewrap starts below the overlays, so it must not come from a folder that has one. */
static bool prepare_overlays(struct layout *layout, const char *program, struct error *error)
{
	for (size_t i = 0; i < COUNT_OF(layout->overlays); i++) {
		const struct overlayfs *overlay = &layout->overlays[i];

		if (overlay->lower && !overlayfs_prepare(overlay, &layout->view, error))
			return false;
		if (overlay->lower && view_is_within(program, overlay->lower))
			return error_set(error, "%s is in the project, where a draft could replace it",
			                 program);
	}
	return true;
}

/* bubblewrap inherits no variables, no terminal, and only the descriptors that are set up here. */
static _Noreturn void exec_bubblewrap(const char *program, const struct launch *launch, int channel,
                                      int errors)
{
	int null = open("/dev/null", O_RDWR);
	bool ready = setsid() >= 0 && dup2(null, STDIN_FILENO) >= 0 && dup2(null, STDOUT_FILENO) >= 0 &&
	             dup2(errors, STDERR_FILENO) >= 0 && dup2(channel, CHILD_CHANNEL_FD) >= 0 &&
	             fcntl(CHILD_CHANNEL_FD, F_SETFD, 0) == 0;
	struct error error;
	sigset_t none;

	closefrom(FIRST_TEXT_FD);
	if (!overlayfs_enter(launch->layout->overlays, COUNT_OF(launch->layout->overlays), &error)) {
		dprintf(STDERR_FILENO, "%s\n", error.text);
		_exit(RUN_FAILED);
	}
	for (int i = 0; ready && i < launch->text_count; i++)
		ready = place_text(launch->texts[i], FIRST_TEXT_FD + i);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (ready)
		execve(program, (char **)(void *)launch->words.data, (char *[]){NULL});
	notice("cannot start %s: %s", program, strerror(errno));
	_exit(RUN_FAILED);
}

static bool explain_failure(int errors, struct error *error)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(ERRORS_MAX);
	struct slice rest, line;

	if (lseek(errors, 0, SEEK_SET) < 0 || !file_read_all(errors, &text) || !buffer_length(&text))
		return error_set(error, "cannot make the sandbox: bubblewrap ended without a word");
	rest = buffer_slice(&text);
	slice_cut(&rest, '\n', &line);
	line = slice_head(line, sizeof error->text / 2);
	for (size_t i = 0; i < COUNT_OF(hints); i++)
		if (slice_find(line, hints[i].symptom) < line.length)
			return error_set(error, "cannot make the sandbox (%.*s): %s", SLICE_ARGS(line),
			                 hints[i].hint ? hints[i].hint : namespace_hint);
	return error_set(error, "cannot make the sandbox: %.*s", SLICE_ARGS(line));
}

static bool await_init(struct jail *jail)
{
	char storage[CHANNEL_BODY_MAX];
	struct packet packet;

	if (!packet_receive(jail->channel, &storage, &packet))
		return false;
	if (packet.type == FROM_INIT_READY && packet.fd_count == 4) {
		jail->netns = fd_steal(&packet.fds[0]);
		jail->mountns = fd_steal(&packet.fds[1]);
		jail->pty = fd_steal(&packet.fds[2]);
		jail->init = fd_steal(&packet.fds[3]);
	}
	packet_close_fds(&packet);
	return jail->netns >= 0;
}

bool jail_open(struct jail *jail, struct layout *layout, const struct cgroup *cgroup,
               struct error *error)
{
	SCOPED(memory_release) char *program = find_bubblewrap(&layout->view, error);
	SCOPED(fd_close) int errors = memfd_create("keymoat-complaints", MFD_CLOEXEC);
	struct launch launch = {
		.arena = &layout->view.arena, .words = buffer_growing(SIZE_MAX / 2), .layout = layout};
	int pair[2];

	if (!program || !prepare_overlays(layout, program, error))
		return false;
	if (errors < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return error_set_errno(error, "cannot make a channel to the sandbox");
	add_arguments(&launch, layout);
	jail->channel = pair[0];
	jail->pid = cgroup_fork(cgroup);
	if (jail->pid == 0)
		exec_bubblewrap(program, &launch, pair[1], errors);
	fd_close(&pair[1]);
	buffer_release(&launch.words);
	if (jail->pid < 0)
		return error_set_errno(error, "cannot start bubblewrap");
	if (await_init(jail))
		return true;
	jail_close(jail);
	return explain_failure(errors, error);
}

int jail_close(struct jail *jail)
{
	int status;

	fd_close(&jail->channel);
	fd_close(&jail->netns);
	fd_close(&jail->mountns);
	fd_close(&jail->pty);
	fd_close(&jail->init);
	bool reaped = jail->pid > 0 && TEMP_FAILURE_RETRY(waitpid(jail->pid, &status, 0)) > 0;
	jail->pid = 0;
	return reaped && WIFEXITED(status) ? WEXITSTATUS(status) : RUN_FAILED;
}
