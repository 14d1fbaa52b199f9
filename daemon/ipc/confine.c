#include "daemon/ipc/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

static void filter_release(scmp_filter_ctx *filter)
{
	seccomp_release(*filter);
}

/*
 * The calls for memory, time, signals, the channel and exiting. Calls that an architecture lacks
 * are skipped.
 */
static const int of_every_child[] = {
	SCMP_SYS(brk),
	SCMP_SYS(clock_gettime),
	SCMP_SYS(clock_gettime64),
	SCMP_SYS(close),
	SCMP_SYS(exit),
	SCMP_SYS(exit_group),
	SCMP_SYS(futex),
	SCMP_SYS(getpid),
	SCMP_SYS(getrandom),
	SCMP_SYS(gettid),
	SCMP_SYS(gettimeofday),
	SCMP_SYS(madvise),
	SCMP_SYS(mremap),
	SCMP_SYS(munmap),
	SCMP_SYS(recvmsg),
	SCMP_SYS(rt_sigaction),
	SCMP_SYS(rt_sigprocmask),
	SCMP_SYS(rt_sigreturn),
	SCMP_SYS(write),
	SCMP_SYS(restart_syscall),
	SCMP_SYS(writev),
	SCMP_SYS(lseek),
	SCMP_SYS(_llseek),
};

static const int of_workers[] = {
	SCMP_SYS(accept4),     SCMP_SYS(bind),         SCMP_SYS(connect),    SCMP_SYS(epoll_ctl),
	SCMP_SYS(epoll_pwait), SCMP_SYS(epoll_pwait2), SCMP_SYS(epoll_wait), SCMP_SYS(getpeername),
	SCMP_SYS(getsockname), SCMP_SYS(getsockopt),   SCMP_SYS(poll),       SCMP_SYS(ppoll),
	SCMP_SYS(read),        SCMP_SYS(recv),         SCMP_SYS(recvfrom),   SCMP_SYS(send),
	SCMP_SYS(sendmsg),     SCMP_SYS(sendto),       SCMP_SYS(setsockopt), SCMP_SYS(shutdown),
	SCMP_SYS(splice),      SCMP_SYS(time),
};

static const int of_the_syncer[] = {
	SCMP_SYS(fdatasync), SCMP_SYS(ftruncate), SCMP_SYS(ftruncate64),
	SCMP_SYS(poll),      SCMP_SYS(ppoll),
};

#ifdef KEYMOAT_INSTRUMENTED
/* Sanitizers open files, and start and trace processes, to make their reports. */
static const bool instrumented = true;
#else
static const bool instrumented = false;
#endif

static const int never[] = {
	SCMP_SYS(clone),  SCMP_SYS(clone3), SCMP_SYS(execve),           SCMP_SYS(execveat),
	SCMP_SYS(fork),   SCMP_SYS(vfork),  SCMP_SYS(process_vm_readv), SCMP_SYS(process_vm_writev),
	SCMP_SYS(ptrace),
};

static bool add_each(scmp_filter_ctx filter, uint32_t action, const int *calls, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (seccomp_rule_add(filter, action, calls[i], 0) < 0)
			return false;
	return true;
}

static bool allow_if(scmp_filter_ctx filter, int call, struct scmp_arg_cmp condition)
{
	return seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 1, condition) == 0;
}

static bool add_shared_rules(scmp_filter_ctx filter)
{
	const struct scmp_arg_cmp no_code = {2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0};
	const struct scmp_arg_cmp itself = {0, SCMP_CMP_EQ, (scmp_datum_t)getpid(), 0};

	return add_each(filter, SCMP_ACT_ALLOW, of_every_child, COUNT_OF(of_every_child)) &&
	       add_each(filter, SCMP_ACT_KILL_PROCESS, never, COUNT_OF(never)) &&
	       allow_if(filter, SCMP_SYS(mmap), no_code) &&
	       allow_if(filter, SCMP_SYS(mmap2), no_code) &&
	       allow_if(filter, SCMP_SYS(mprotect), no_code) &&
	       allow_if(filter, SCMP_SYS(tgkill), itself);
}

static bool allow_sockets(scmp_filter_ctx filter, int call, scmp_datum_t family, scmp_datum_t type)
{
	const scmp_datum_t type_mask = 0xf;

	return seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 2,
	                        (struct scmp_arg_cmp){0, SCMP_CMP_EQ, family, 0},
	                        (struct scmp_arg_cmp){1, SCMP_CMP_MASKED_EQ, type_mask, type}) == 0;
}

/* A socket from a pair of these types cannot connect again, so it reaches no control socket. */
static bool add_bridge_rules(scmp_filter_ctx filter)
{
	static const scmp_datum_t commands[] = {F_GETFD, F_SETFD, F_GETFL, F_SETFL};
	bool added = add_each(filter, SCMP_ACT_ALLOW, of_workers, COUNT_OF(of_workers)) &&
	             allow_sockets(filter, SCMP_SYS(socketpair), AF_UNIX, SOCK_STREAM) &&
	             allow_sockets(filter, SCMP_SYS(socketpair), AF_UNIX, SOCK_SEQPACKET);

	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		const struct scmp_arg_cmp command = {1, SCMP_CMP_EQ, commands[i], 0};
		added = added && allow_if(filter, SCMP_SYS(fcntl), command) &&
		        allow_if(filter, SCMP_SYS(fcntl64), command);
	}
	return added;
}

static bool add_worker_rules(scmp_filter_ctx filter)
{
	static const scmp_datum_t families[] = {AF_INET, AF_INET6};
	bool added = add_bridge_rules(filter);

	for (size_t i = 0; i < COUNT_OF(families); i++)
		added = added && allow_sockets(filter, SCMP_SYS(socket), families[i], SOCK_STREAM) &&
		        allow_sockets(filter, SCMP_SYS(socket), families[i], SOCK_DGRAM);
	return added;
}

bool confine_memory(struct error *error)
{
	const struct rlimit none = {0, 0};

	return (setrlimit(RLIMIT_CORE, &none) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0) ||
	       error_set_errno(error, "cannot turn off core dumps");
}

static bool add_rules(scmp_filter_ctx filter, enum confinement kind)
{
	if (instrumented)
		return true;
	if (!add_shared_rules(filter))
		return false;
	if (kind == CONFINE_WORKER)
		return add_worker_rules(filter);
	if (kind == CONFINE_TOOL_BRIDGE)
		return add_bridge_rules(filter);
	if (kind == CONFINE_METRICS_SERVER)
		return add_each(filter, SCMP_ACT_ALLOW, of_workers, COUNT_OF(of_workers));
	return add_each(filter, SCMP_ACT_ALLOW, of_the_syncer, COUNT_OF(of_the_syncer));
}

bool confine(enum confinement kind, struct error *error)
{
	SCOPED(filter_release)
	scmp_filter_ctx filter = seccomp_init(instrumented ? SCMP_ACT_ALLOW : SCMP_ACT_ERRNO(EPERM));

	if (!confine_memory(error))
		return false;
	if (!filter || !add_rules(filter, kind))
		return error_set(error, "cannot build the seccomp filter");
	errno = -seccomp_load(filter);
	return errno == 0 || error_set_errno(error, "cannot load the seccomp filter");
}

void child_settle(const char *name)
{
	prctl(PR_SET_NAME, name);
	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
}
