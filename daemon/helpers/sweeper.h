/* The child that measures the audit folder and deletes from it, which can take seconds. */
#pragma once

/* The whole process. Returns its exit status once the keeper has closed the channel. */
int sweeper_main(void);
