/* `keymoat init`: writes a first configuration file. */
#include "base/memory.h"
#include "base/os/file.h"
#include "daemon/cli/config.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

static const char first_file[] =
	"# keymoat refuses every call that no rule here allows.\n"
	"# After a change, run `keymoat check`, then `keymoat reload`.\n"
	"version: 1\n"
	"\n"
	"# A sandbox sees a placeholder in the variable. keymoat puts in the real value,\n"
	"# which it reads from its own environment, only on calls within `to`.\n"
	"# The catalogue knows `to` for the usual variables: see `keymoat services`.\n"
	"# secrets:\n"
	"#   GH_TOKEN: {}\n"
	"#   CRM_TOKEN:\n"
	"#     to: [api.crm.example]\n"
	"\n"
	"sandboxes:\n"
	"  agent:\n"
	"    # Whatever connects here is this sandbox. `keymoat env agent` prints its variables.\n"
	"    listen:\n"
	"      - proxy: 127.0.0.1:3128\n"
	"    # A rule is [METHOD ...] [scheme://]host[:port][/path]. The default is HTTPS.\n"
	"    allow:\n"
	"      - GET HEAD example.com\n"
	"      # - GET api.github.com/repos/acme/**\n"
	"      # - \"*.example.org\"\n"
	"    # use: [github, pypi]\n"
	"    # secrets: [GH_TOKEN]\n";

static bool create(const char *path, struct error *error)
{
	SCOPED(memory_release) char *folder = slice_duplicate(slice_of(path));

	if (!file_make_folders(dirname(folder), 0755, error))
		return false;

	SCOPED(fd_close) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	if (fd < 0 && errno == EEXIST)
		return error_set(error, "%s exists already, and is left as it is", path);
	if (fd >= 0 && file_write_all(fd, slice_of(first_file)))
		return true;
	error_write_errno(error, "cannot write %s", path);
	if (fd >= 0)
		unlink(path);
	return false;
}

static int run(const struct invocation *invocation)
{
	struct error error;
	SCOPED(memory_release) char *path = config_locate_new(invocation, &error);

	if (!path)
		return command_fail(STATUS_USAGE, &error);
	if (!create(path, &error))
		return command_fail(STATUS_FAILED, &error);
	printf("Wrote %s. Add your rules to it, then start `keymoat serve`.\n", path);
	return STATUS_DONE;
}

const struct command init_command = {
	.name = "init",
	.summary = "write a first configuration",
	.description = "Writes a short, commented configuration to the file that -c or\n"
				   "$KEYMOAT_CONFIG names, else to keymoat/keymoat.yaml in your XDG configuration\n"
				   "folder. It never replaces a file.",
	.example = "keymoat init",
	.run = run,
};
