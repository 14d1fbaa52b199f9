/*
 * The helper process that serves the metrics listeners, so that the keeper reads nothing from the
 * network. It holds no secret, can create no socket, and can ask the keeper only for the current
 * page.
 */
#pragma once

/* The process's main function. It returns once the keeper has closed the channel. */
int metrics_server_main(void);
