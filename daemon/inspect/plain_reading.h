/*
 * Detects a compressed body that also has a meaning when it is not decompressed. Many servers
 * ignore Content-Encoding, and brotli and raw deflate have no magic number, so one body can be
 * valid in both ways.
 */
#pragma once

#include "daemon/wire/http/message.h"

enum {
	/* This much of a body is enough. A start so long that leaves the question open counts as one.
	 */
	PLAIN_READING_START = 4096
};

/* Whether these compressed bytes also start as JSON, a git request or a GraphQL document does. */
bool plain_reading_exists(const struct message *request, struct slice sent);
