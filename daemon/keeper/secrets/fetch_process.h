/* Runs keymoat-fetch, the program that fetches a secret, without ever waiting for it. */
#pragma once

#include "broker/sources/job.h"
#include "daemon/io/loop.h"

#include <sys/types.h>

struct fetch_process;

/* Runs once, from the loop. After it returns, neither the report nor the process may be used. */
typedef void fetch_process_done(void *owner, const struct job_report *report);

/* The process stays in the list `processes` until it has exited. `done` may be NULL. */
MUST_USE struct fetch_process *fetch_process_start(struct list *processes,
                                                   const struct policy_input *input,
                                                   const struct job *job, fetch_process_done *done,
                                                   void *owner, struct error *error);

/*
 * After this, `done` will not run. A source's command is ended, but a request to an endpoint is
 * left to finish, because cutting it off could lose a rotated refresh token.
 */
void fetch_process_abandon(struct fetch_process *process);

/* Call it after SIGCHLD. */
void fetch_processes_reap(struct list *processes);

/* Abandons all the processes, and leaves them to exit by themselves. */
void fetch_processes_release(struct list *processes);

/* Returns the path of keymoat-fetch. The caller frees it. */
MUST_USE char *fetch_process_locate_program(void);

/* Only starts the program, and does not track it. `argument` may be NULL. Returns 0 or an errno. */
MUST_USE int fetch_process_spawn(const char *program, const char *argument, int input, int output,
                                 pid_t *pid);
