/* The main function of keymoat-fetch, which reads a job, runs it, and writes the report. */
#include "base/os/clock.h"
#include "base/os/file.h"
#include "daemon/helpers/fetch/http.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static fetcher *const fetchers[] = {
	[SOURCE_COMMAND] = fetch_command, [SOURCE_VAULT] = fetch_vault,
	[SOURCE_OAUTH] = fetch_oauth,     [SOURCE_GITHUB_APP] = fetch_github_app,
	[SOURCE_GOOGLE] = fetch_google,
};

static bool run_source(struct fetch *fetch, struct buffer *out, struct error *error)
{
	const struct policy *policy = fetch->policy;
	const struct job *job = &fetch->job;
	SCOPED(buffer_release) struct buffer fields = {.limit = REPORT_MAX / 2, .sensitive = true};
	SCOPED(fetch_result_release)
	struct fetch_result result = {.text = source_buffer(), .lease = buffer_growing(LEASE_MAX)};

	if (job->index >= policy->source_count || !policy->sources[job->index]->from.fetch)
		return error_set(error, FETCH_PROGRAM " was given nothing to fetch");

	const struct source_spec *source = &policy->sources[job->index]->from;
	fetch->spec = source->fetch;
	fetch->deadline = clock_steady() + job->timeout;
	if (!fetchers[source->kind](fetch, &result, error) ||
	    (!result.renewed && !job->revoke &&
	     !fetch_result_pick(&result, job->pointers, &fields, error)))
		return false;
	report_encode(out, &(struct job_report){.expires = result.expires,
	                                        .lease = buffer_slice(&result.lease),
	                                        .fields = buffer_slice(&fields)});
	return true;
}

static bool serve(bool posts, struct buffer *out, struct error *error)
{
	SCOPED(buffer_release) struct buffer bytes = {.limit = JOB_MAX, .sensitive = true};
	SCOPED(policy_input_release) struct policy_input input = {0};
	struct fetch fetch = {0};

	if (prctl(PR_SET_DUMPABLE, 0) < 0 ||
	    !(posts ? post_read_frame : file_read_all)(STDIN_FILENO, &bytes))
		return error_set_errno(error, FETCH_PROGRAM " cannot start");
	if (!job_decode(buffer_slice(&bytes), &input, &fetch.job, error))
		return false;

	SCOPED(policy_release) struct policy *policy = policy_load(&input, error);
	fetch.policy = policy;
	if (policy && posts)
		http_serve_posts(&fetch, STDIN_FILENO, STDOUT_FILENO);

	bool done = policy && (posts || run_source(&fetch, out, error));
	arena_release(&fetch.arena);
	return done;
}

int main(int count, char **words)
{
	SCOPED(buffer_release) struct buffer out = {.limit = REPORT_MAX, .sensitive = true};
	bool posts = count == 2 && strcmp(words[1], POST_ARGUMENT) == 0;
	struct error error;

	if ((count != 1 && !posts) || isatty(STDIN_FILENO)) {
		notice(FETCH_PROGRAM " fetches secrets for the daemon, which starts it");
		return EXIT_FAILURE;
	}
	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);

	bool served = serve(posts, &out, &error);
	if (!served && posts) {
		notice("%s", error.text);
		return EXIT_FAILURE;
	}
	if (!served)
		report_encode(&out, &(struct job_report){.fault = slice_of(error.text)});
	return file_write_all(STDOUT_FILENO, buffer_slice(&out)) ? EXIT_SUCCESS : EXIT_FAILURE;
}
