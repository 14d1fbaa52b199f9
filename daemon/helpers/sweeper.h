/* The helper process that measures the audit log and deletes old files, which can take seconds. */
#pragma once

/* The process's main function. It returns once the keeper has closed the channel. */
int sweeper_main(void);
