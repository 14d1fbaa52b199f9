#include "daemon/console/console.h"

#include "base/memory.h"
#include "certs/state.h"
#include "daemon/console/routes.h"
#include "daemon/io/socket.h"
#include "policy/file/load.h"

#include <event2/event.h>
#include <signal.h>
#include <stdio.h>

static void on_stop_signal(struct task *task)
{
	(void)task;
	loop_stop();
}

static int listen_on(const struct endpoint *endpoint, struct error *error)
{
	char storage[ENDPOINT_TEXT_SIZE];
	struct buffer text = buffer_fixed(storage, sizeof storage);
	int fd = socket_listen_tcp(endpoint, error);

	if (fd < 0) {
		endpoint_format(&text, endpoint);
		error_write_prefix(error, "cannot listen on %s", buffer_text(&text));
	}
	return fd;
}

/* The token is in the fragment, which a browser sends to no server or proxy. */
static bool print_link(const struct gate *gate, struct error *error)
{
	notice("the console is at this link, which works once; Ctrl-C ends it");
	printf(GATE_SCHEME "%s/#%.*s\n", gate->authority, SLICE_ARGS(secret_reveal(&gate->token)));
	return fflush(stdout) == 0 || error_set_errno(error, "cannot print the link");
}

static bool run_until_stopped(const struct gate *gate, struct error *error)
{
	struct task stop = {.run = on_stop_signal};
	struct watch interrupt = {0}, terminate = {0};

	watch_start(&interrupt, SIGINT, EV_SIGNAL, &stop);
	watch_start(&terminate, SIGTERM, EV_SIGNAL, &stop);

	bool printed = print_link(gate, error);
	if (printed)
		loop_run();
	watch_stop(&interrupt);
	watch_stop(&terminate);
	task_cancel(&stop);
	return printed;
}

/* This reads no file, because the console must work while the configuration is wrong. */
static struct policy *load_builtin_services(struct error *error)
{
	SCOPED(policy_input_release) struct policy_input input = {0};

	if (!policy_input_read(&input, NULL, error))
		return NULL;
	input.ungathered = 0;
	return policy_load(&input, error);
}

bool console_serve(const char *state_path, const struct endpoint *endpoint,
                   const struct audit_filter *filter, struct error *error)
{
	SCOPED(memory_release) char *audit = memory_format("%s/" STATE_AUDIT_FOLDER, state_path);
	SCOPED(memory_release) char *control = memory_format("%s/" STATE_CONTROL_FOLDER, state_path);
	struct console console = {.httpd.options = &console_routes, .control_folder = control};
	SCOPED(policy_release) struct policy *catalogue = load_builtin_services(error);
	int fd = catalogue ? listen_on(endpoint, error) : -1;

	if (fd < 0)
		return false;

	struct endpoint own = socket_own_endpoint(fd);
	loop_open();
	gate_open(&console.gate, &own);
	follower_start(&console.follower, audit, filter, catalogue);
	httpd_listen(&console.httpd, fd);

	bool served = run_until_stopped(&console.gate, error);
	httpd_close(&console.httpd);
	follower_stop(&console.follower);
	gate_close(&console.gate);
	loop_close();
	return served;
}
