/*
 * The child that serves the metrics listeners, so that the keeper reads nothing from their network.
 * It holds no secret, can make no socket, and can ask the keeper only for the present page.
 */
#pragma once

/* The whole process. Returns its exit status once the keeper has closed the channel. */
int metrics_server_main(void);
