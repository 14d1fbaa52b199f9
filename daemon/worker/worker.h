/*
 * A worker is a confined process with one event loop, which carries calls from sandboxes to
 * origins.
 */
#pragma once

/* Runs the whole process, and returns its exit status. */
int worker_main(void);
