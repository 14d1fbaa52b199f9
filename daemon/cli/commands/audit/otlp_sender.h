/* Sends requests to an OTLP/HTTP receiver through keymoat-fetch, and retries as OTLP specifies. */
#pragma once

#include "daemon/cli/command.h"

#include <sys/types.h>

/* A zeroed sender may be released. */
struct otlp_sender {
	int64_t retry_time; /* how long one request is retried; may be set after opening */
	char *url;
	struct buffer headers;
	pid_t pid; /* 0 while keymoat-fetch is not running; `fd` is then invalid */
	int fd;
};

/* Uses the configuration's `upstream`, if any. After a failure, exit with STATUS_USAGE. */
MUST_USE bool otlp_sender_open(struct otlp_sender *sender, const struct invocation *invocation,
                               const char *url, struct error *error);

/* Blocks until the receiver has accepted the request, or no more retries are allowed. */
MUST_USE bool otlp_sender_deliver(struct otlp_sender *sender, struct slice request,
                                  struct error *error);

void otlp_sender_release(struct otlp_sender *sender);
