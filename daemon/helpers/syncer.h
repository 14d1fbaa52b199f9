/*
 * The helper process that waits for the disk, so that the keeper and the workers never do. For each
 * seal it syncs the audit file and only then appends the seal, so that after a crash no seal covers
 * lines that were lost.
 */
#pragma once

/* The process's main function. It returns once the keeper has closed the channel. */
int syncer_main(void);
