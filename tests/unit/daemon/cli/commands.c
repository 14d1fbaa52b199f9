/* Tests of the commands that need no daemon. They run in this process, with output captured. */
#include "base/os/clock.h"
#include "daemon/cli/cli.h"
#include "tests/unit/daemon/audit/log.h"

#include <fcntl.h>
#include <sys/stat.h>

#define SANDBOXES                                                                                  \
	"state: state\n"                                                                               \
	"secrets: {API_KEY: {to: [a.example]}}\n"                                                      \
	"sandboxes:\n"                                                                                 \
	"  coder: {secrets: [API_KEY]}\n"                                                              \
	"  own: {listen: [{proxy: '[::]:3130'}]}\n"                                                    \
	"  local: {listen: [{proxy: 'unix:/run/local.sock'}]}\n"

/* What the last command wrote to standard output and standard error. */
static char *said;

static int run_into(const char *output, const char *const *words)
{
	SCOPED(fd_close) int kept_output = dup(STDOUT_FILENO), kept_errors = dup(STDERR_FILENO);
	SCOPED(fd_close) int errors = open("said", O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);
	SCOPED(fd_close) int out = open(output, O_WRONLY | O_APPEND);

	dup2(out, STDOUT_FILENO);
	dup2(errors, STDERR_FILENO);
	int status = cli_run(words);
	dup2(kept_output, STDOUT_FILENO);
	dup2(kept_errors, STDERR_FILENO);
	free(said);
	said = scratch_read("said");
	return status;
}

#define RUN(...) run_into("said", (const char *[]){__VA_ARGS__, NULL})

static void set_up(void)
{
	SCOPED(memory_release) char *here = get_current_dir_name();

	fflush(stdout);
	setenv("XDG_CONFIG_HOME", here, 1);
	setenv("KEYMOAT_CONFIG", "keymoat.yaml", 1);
	setenv("SSL_CERT_FILE", "roots", 1);
	scratch_write("roots", SLICE(""));
	scratch_write("keymoat.yaml", SLICE("listen: [{proxy: '0.0.0.0:3128'}]\n" SANDBOXES));
}

static const struct {
	const char *words[7];
	int status;
	const char *has, *lacks;
} runs[] = {
	{{"--version"}, 0, "keymoat " KEYMOAT_VERSION "\n", NULL},
	{{NULL}, 2, "Commands:", NULL},
	{{"help", "env"}, 0, "--ca-path PATH", NULL},
	{{"log", "-h"}, 0, "Example:\n  keymoat log", NULL},
	{{"env", "coder"}, 0, "export https_proxy='http://coder:kmt_", NULL},
	{{"env", "coder"}, 0, "@127.0.0.1:3128'\n", NULL},
	{{"env", "coder"}, 0, "\nexport API_KEY='keymoat_", NULL},
	{{"env", "coder", "--format=env-file"}, 0, "\nGIT_HTTP_PROXY_AUTHMETHOD=basic\n", NULL},
	{{"env", "coder", "--json"}, 0, "/state/bundle.pem\",\"CURL_CA_BUNDLE\":\"/", NULL},
	{{"env", "coder", "--proxy", "http://gate:81/"}, 0, "@gate:81'", NULL},
	{{"env", "own"}, 0, "HTTP_PROXY='http://[::1]:3130'", "AUTHMETHOD"},
	{{"env", "own", "--ca-path", "/it's $x"}, 0, "PIP_CERT='/it'\\''s $x'\n", "API_KEY"},
	{{"env", "local"}, 0, "http://local:kmt_", NULL},
	{{"env", "local", "--proxy", "127.0.0.1:81"}, 0, "'http://127.0.0.1:81'", "kmt_"},
	{{"env", "own", "--format=env-file", "--ca-path", "a\nB=1"}, 2, "line end", "PROXY"},
	{{"env", "own", "--proxy", "gate"}, 2, "a host and a port", NULL},
	{{"env", "own", "--format", "xml"}, 2, "sh, env-file or json", NULL},
	{{"env", "own", "--format", "sh", "--json"}, 2, "contradict", NULL},
	{{"env", "codre"}, 2, "did you mean \"coder\"?", NULL},
	{{"ca", "--bundle"}, 0, "-----BEGIN CERTIFICATE-----\n", "PRIVATE"},
	{{"ca", "-c", "absent.yaml"}, 2, "absent.yaml", "BEGIN"},
	{{"log", "--since", "soon"}, 2, "takes a duration", NULL},
	{{"log", "--since", "36500d"}, 2, "no longer than ten years", NULL},
	{{"log", "--host", "https://a.example"}, 2, "a name or an address", NULL},
};

START_TEST(a_command_answers)
{
	ck_assert_msg(run_into("said", runs[_i].words) == runs[_i].status, "%.1000s", said);
	assert_contains(said, runs[_i].has);
	ck_assert(!runs[_i].lacks || !strstr(said, runs[_i].lacks));
}
END_TEST

START_TEST(env_asks_for_the_proxy_if_no_listener_is_tcp)
{
	scratch_write("keymoat.yaml", SLICE(SANDBOXES));
	ck_assert_int_eq(RUN("env", "local"), 2);
	assert_contains(said, "--proxy");
}
END_TEST

START_TEST(ca_and_log_need_only_the_state_of_a_file)
{
	scratch_write("keymoat.yaml", SLICE("state: state\nsandboxs: 7\n"));
	ck_assert_int_eq(RUN("log"), 0);
	ck_assert_int_eq(access("state", F_OK), -1);
	ck_assert_int_eq(RUN("ca"), 0);

	SCOPED(memory_release) char *stored = scratch_read("state/ca.pem");
	ck_assert_str_eq(said, stored);
	ck_assert_int_eq(RUN("ca", "--bundle"), 0);
	assert_contains(said, "leaving out any upstream.ca");
	ck_assert_int_eq(RUN("env", "coder"), 2);
}
END_TEST

START_TEST(the_file_is_looked_up_in_order)
{
	ck_assert_int_eq(mkdir("keymoat", 0700), 0);
	scratch_write("keymoat/keymoat.yaml", SLICE("state: ../users\n"));
	scratch_write("named.yaml", SLICE("state: named\n"));
	ck_assert(RUN("-c", "named.yaml", "ca") == 0 && access("named", F_OK) == 0);
	unsetenv("KEYMOAT_CONFIG");
	ck_assert(RUN("ca") == 0 && access("users", F_OK) == 0);
	ck_assert_int_eq(access("state", F_OK), -1);
}
END_TEST

START_TEST(output_that_is_lost_is_a_failure)
{
	ck_assert_int_eq(run_into("/dev/full", (const char *[]){"ca", NULL}), 1);
	assert_contains(said, "cannot write to standard output");
}
END_TEST

static const struct {
	const char *words[5];
	const char *paths;
} filters[] = {
	{{"log"}, "123"},
	{{"log", "--since", "1h"}, "23"},
	{{"log", "--denied"}, "3"},
	{{"log", "--sandbox", "own", "--json"}, "2"},
	{{"log", "--host", "A.example."}, "123"},
	{{"log", "--host", "::1"}, ""},
	{{"log", "--secret", "API_KEY"}, "1"},
	{{"log", "--secret=API_KEY", "--since=1h"}, ""},
};

static void write_three_calls(void)
{
	static const struct slice secret = SLICE_INIT("API_KEY");
	SCOPED(log_release) struct log log = log_create(NULL);
	int64_t now = clock_wall() - LOG_EPOCH;
	struct audit_call calls[] = {log_call(&log, now - 2 * HOUR), log_call(&log, now),
	                             log_call(&log, now)};

	calls[0].secrets = calls[2].secrets = &secret;
	calls[0].secret_count = calls[2].secret_count = 1;
	calls[1].sandbox = SLICE("own");
	calls[2].reason = REASON_DENIED;
	for (size_t i = 0; i < COUNT_OF(calls); i++) {
		calls[i].path = slice_make((char[]){'/', '~', (char)('1' + i)}, 3);
		audit_begin(log.writer, &calls[i]);
	}
	log_commit(&log);
}

START_TEST(log_filters_calls)
{
	SCOPED(buffer_release) struct buffer paths = buffer_growing(100);

	ck_assert(mkdir("state", 0700) == 0 && symlink("..", "state/audit") == 0);
	write_three_calls();
	ck_assert_int_eq(run_into("said", filters[_i].words), 0);
	for (const char *mark = said; (mark = strchr(mark, '~'));)
		buffer_add_byte(&paths, *++mark);
	assert_slice(buffer_slice(&paths), filters[_i].paths);
}
END_TEST

void unit_suite(TCase *tests)
{
	scratch_use(tests);
	tcase_add_checked_fixture(tests, set_up, NULL);
	unit_add_rows(tests, a_command_answers, runs);
	tcase_add_test(tests, env_asks_for_the_proxy_if_no_listener_is_tcp);
	tcase_add_test(tests, ca_and_log_need_only_the_state_of_a_file);
	tcase_add_test(tests, the_file_is_looked_up_in_order);
	tcase_add_test(tests, output_that_is_lost_is_a_failure);
	unit_add_rows(tests, log_filters_calls, filters);
}
