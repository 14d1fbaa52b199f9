#include "daemon/ipc/confine.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum outcome {
	WORKS,
	REFUSED,
	KILLED,
	OTHER
};

static bool open_file(void)
{
	return open("/dev/null", O_RDONLY) >= 0;
}

static bool unix_socket(void)
{
	return socket(AF_UNIX, SOCK_STREAM, 0) >= 0;
}

static bool stream_pair(void)
{
	return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, (int[2]){0}) == 0;
}

/* Such a socket could connect again, to any address. */
static bool datagram_pair(void)
{
	return socketpair(AF_UNIX, SOCK_DGRAM, 0, (int[2]){0}) == 0;
}

static bool tcp_socket(void)
{
	return socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0) >= 0;
}

static void *map(int protection)
{
	return mmap(NULL, 1, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static bool map_data(void)
{
	return map(PROT_READ | PROT_WRITE) != MAP_FAILED;
}

static bool map_code(void)
{
	return map(PROT_READ | PROT_EXEC) != MAP_FAILED;
}

static bool turn_data_into_code(void)
{
	return mprotect(map(PROT_READ), 1, PROT_READ | PROT_EXEC) == 0;
}

static bool probe_parent(void)
{
	return kill(getppid(), 0) == 0;
}

static bool run_program(void)
{
	return execl("/bin/true", "true", NULL) == 0;
}

static bool start_process(void)
{
	return _Fork() >= 0;
}

static const struct {
	bool (*attempt)(void);
	enum outcome outcomes[3]; /* by `enum confinement` */
} rows[] = {
	{map_data, {WORKS, WORKS, WORKS}},           {tcp_socket, {WORKS, REFUSED, REFUSED}},
	{open_file, {REFUSED, REFUSED, REFUSED}},    {unix_socket, {REFUSED, REFUSED, REFUSED}},
	{map_code, {REFUSED, REFUSED, REFUSED}},     {turn_data_into_code, {REFUSED, REFUSED, REFUSED}},
	{probe_parent, {REFUSED, REFUSED, REFUSED}}, {run_program, {KILLED, KILLED, KILLED}},
	{stream_pair, {WORKS, REFUSED, WORKS}},      {datagram_pair, {REFUSED, REFUSED, REFUSED}},
	{start_process, {KILLED, KILLED, KILLED}},
};

static enum outcome outcome_of(bool (*attempt)(void), enum confinement kind)
{
	struct error error;
	int status;
	pid_t child = fork();

	if (child == 0 && !confine(kind, &error))
		_exit(OTHER);
	if (child == 0)
		_exit(attempt() ? WORKS : errno == EPERM ? REFUSED : OTHER);
	ck_assert_int_eq(waitpid(child, &status, 0), child);
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	return WTERMSIG(status) == SIGSYS ? KILLED : OTHER;
}

START_TEST(the_filter_holds_unless_instrumented)
{
	for (enum confinement kind = 0; kind < COUNT_OF(rows[_i].outcomes); kind++) {
#ifdef KEYMOAT_INSTRUMENTED
		ck_assert_int_eq(outcome_of(rows[_i].attempt, kind), WORKS);
#else
		ck_assert_int_eq(outcome_of(rows[_i].attempt, kind), rows[_i].outcomes[kind]);
#endif
	}
}

static bool hide_memory(void)
{
	struct error error;

	return confine_memory(&error) && prctl(PR_GET_DUMPABLE) == 0;
}

START_TEST(memory_is_hidden_in_every_build)
{
	int status;
	pid_t child = fork();

	if (child == 0)
		_exit(!hide_memory());
	ck_assert_int_eq(waitpid(child, &status, 0), child);
	ck_assert_int_eq(status, 0);
}

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, the_filter_holds_unless_instrumented, rows);
	tcase_add_test(tests, memory_is_hidden_in_every_build);
}
