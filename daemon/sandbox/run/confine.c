#include "daemon/sandbox/run/confine.h"

#include "base/memory.h"
#include "base/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <seccomp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* These are newer than the kernel headers that we build with. */
#ifndef LANDLOCK_ACCESS_FS_TRUNCATE
#define LANDLOCK_ACCESS_FS_TRUNCATE (1ULL << 14)
#endif
#ifndef LANDLOCK_ACCESS_FS_RESOLVE_UNIX
#define LANDLOCK_ACCESS_FS_RESOLVE_UNIX (1ULL << 16)
#endif

enum {
	ABI_WITH_TRUNCATION = 3,
	ABI_WITH_SOCKETS = 9,
};

/* Keyrings hold the user's tickets, and io_uring could make a socket unseen by the filter. */
static const int refused_calls[] = {
	SCMP_SYS(keyctl),
	SCMP_SYS(add_key),
	SCMP_SYS(request_key),
	SCMP_SYS(io_uring_setup),
};

bool confine_system_calls(void)
{
	scmp_filter_ctx filter = memory_require(seccomp_init(SCMP_ACT_ALLOW));
	/* A vsock leads to the hypervisor from any network namespace. The kernel reads 32 bits. */
	const struct scmp_arg_cmp is_vsock = {0, SCMP_CMP_MASKED_EQ, UINT32_MAX, AF_VSOCK};
	int result = 0;

	/* Allow 32-bit programs: seccomp kills those of an architecture that is not listed. */
	if (seccomp_arch_native() == SCMP_ARCH_X86_64)
		result = seccomp_arch_add(filter, SCMP_ARCH_X86);
	else if (seccomp_arch_native() == SCMP_ARCH_AARCH64)
		result = seccomp_arch_add(filter, SCMP_ARCH_ARM);
	for (size_t i = 0; !result && i < COUNT_OF(refused_calls); i++)
		result = seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), refused_calls[i], 0);
	if (!result)
		result = seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(EAFNOSUPPORT), SCMP_SYS(socket), 1,
		                                &is_vsock);
	if (!result)
		result = seccomp_load(filter);
	seccomp_release(filter);
	errno = -result;
	return result == 0;
}

static bool has_landlock(long version)
{
	return syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) >=
	       version;
}

static bool allow_open(int ruleset, int fd, uint64_t access)
{
	const struct landlock_path_beneath_attr rule = {access, fd};

	return syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

static bool allow(int ruleset, const char *path, uint64_t access)
{
	SCOPED(fd_close) int fd = open(path, O_PATH | O_CLOEXEC);

	return fd >= 0 && allow_open(ruleset, fd, access);
}

/* Returns a ruleset that forbids `access` wherever no rule allows it, or -1. */
static int forbid(uint64_t access)
{
	/* Any ruleset forbids moving files between folders, unless it says otherwise. */
	const struct landlock_ruleset_attr handled = {
		.handled_access_fs = access | LANDLOCK_ACCESS_FS_REFER,
	};
	SCOPED(fd_close)
	int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);

	return ruleset >= 0 && allow(ruleset, "/", LANDLOCK_ACCESS_FS_REFER) ? fd_steal(&ruleset) : -1;
}

bool confine_sockets(char *const *allowed)
{
	if (!has_landlock(ABI_WITH_SOCKETS))
		return true;

	SCOPED(fd_close) int ruleset = forbid(LANDLOCK_ACCESS_FS_RESOLVE_UNIX);
	bool built = ruleset >= 0;
	for (; built && *allowed; allowed++)
		built = allow(ruleset, *allowed, LANDLOCK_ACCESS_FS_RESOLVE_UNIX);
	return built && syscall(SYS_landlock_restrict_self, ruleset, 0) == 0;
}

bool confine_stdin(void)
{
	const uint64_t writing = LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_TRUNCATE;
	struct stat status;

	if (fstat(STDIN_FILENO, &status) < 0)
		return false;
	if (!(S_ISREG(status.st_mode) || S_ISBLK(status.st_mode)) || !has_landlock(ABI_WITH_TRUNCATION))
		return true;

	/*
	 * The file was opened on one of the host's mounts, so the rule for our root does not cover
	 * it.
	 */
	SCOPED(fd_close) int ruleset = forbid(writing);
	bool built = ruleset >= 0 && allow(ruleset, "/", writing);
	/* Landlock does not restrict a pipe or a socket, and rejects its rule with EBADFD. */
	for (int fd = STDIN_FILENO; built && fd <= STDERR_FILENO; fd++)
		if ((fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
			built = allow_open(ruleset, fd, writing) || errno == EBADFD;
	return built && syscall(SYS_landlock_restrict_self, ruleset, 0) == 0;
}
