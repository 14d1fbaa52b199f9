/* Takes requests to an OTLP/HTTP receiver through keymoat-fetch, and retries as OTLP says. */
#pragma once

#include "daemon/cli/command.h"

#include <sys/types.h>

/* The zero courier may be released. */
struct otlp_sender {
	int64_t patience; /* how long one request is retried; may be set after opening */
	char *url;
	struct buffer headers;
	pid_t pid; /* 0 while there is no program, and so no `fd` */
	int fd;
};

/* Takes `upstream` from the configuration, if there is one. A failure is STATUS_USAGE. */
MUST_USE bool otlp_sender_open(struct otlp_sender *sender, const struct invocation *invocation,
                               const char *url, struct error *error);

/* Blocks until the receiver has taken the request, or it is no use to go on. */
MUST_USE bool otlp_sender_deliver(struct otlp_sender *sender, struct slice request,
                                  struct error *error);

void otlp_sender_release(struct otlp_sender *sender);
