/*
 * The child that waits for the disk, so that neither the keeper nor a worker does. For each seal it
 * syncs the audit file and then appends the seal, so no seal outlives the lines that it covers.
 */
#pragma once

/* The whole process. Returns its exit status once the keeper has closed the channel. */
int syncer_main(void);
