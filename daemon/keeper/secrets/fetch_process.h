/* One run of keymoat-fetch, which the keeper never waits for. */
#pragma once

#include "broker/sources/job.h"
#include "daemon/io/loop.h"

#include <sys/types.h>

struct errand;

/* Runs once, from the loop. The report lasts until it returns, and the errand is then gone. */
typedef void errand_done(void *owner, const struct job_report *report);

/* The errand stays in `errands` until its process has ended. `done` may be NULL. */
MUST_USE struct errand *errand_start(struct list *errands, const struct policy_input *input,
                                     const struct job *job, errand_done *done, void *owner,
                                     struct error *error);

/*
 * `done` will not run. A command is ended, but a call to an endpoint is left to finish: cutting it
 * could lose a rotated refresh token.
 */
void errand_abandon(struct errand *errand);

/* A child has changed state. */
void errands_reap(struct list *errands);

/* Abandons all, and leaves their processes to end by themselves. */
void errands_release(struct list *errands);

/* The path of the program that errands run. The caller frees it. */
MUST_USE char *errand_locate_program(void);

/* Starts it outside any errand. `argument` may be NULL. Returns 0, or an errno. */
MUST_USE int errand_spawn(const char *program, const char *argument, int input, int output,
                          pid_t *pid);
