/* One run of keymoat-fetch, which the keeper never waits for. */
#pragma once

#include "broker/sources/job.h"
#include "daemon/io/loop.h"

#include <sys/types.h>

struct fetch_process;

/* Runs once, from the loop. The report lasts until it returns, and the errand is then gone. */
typedef void fetch_process_done(void *owner, const struct job_report *report);

/* The errand stays in `fetch_processes` until its process has ended. `done` may be NULL. */
MUST_USE struct fetch_process *fetch_process_start(struct list *processes,
                                                   const struct policy_input *input,
                                                   const struct job *job, fetch_process_done *done,
                                                   void *owner, struct error *error);

/*
 * `done` will not run. A command is ended, but a call to an endpoint is left to finish: cutting it
 * could lose a rotated refresh token.
 */
void fetch_process_abandon(struct fetch_process *process);

/* A child has changed state. */
void fetch_processes_reap(struct list *processes);

/* Abandons all, and leaves their processes to end by themselves. */
void fetch_processes_release(struct list *processes);

/* The path of the program that errands run. The caller frees it. */
MUST_USE char *fetch_process_locate_program(void);

/* Starts it outside any errand. `argument` may be NULL. Returns 0, or an errno. */
MUST_USE int fetch_process_spawn(const char *program, const char *argument, int input, int output,
                                 pid_t *pid);
