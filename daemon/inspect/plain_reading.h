/*
 * Many servers ignore Content-Encoding. Brotli and raw deflate have no magic number, so one body
 * can be valid in such a coding and also say something else as it stands.
 */
#pragma once

#include "daemon/wire/http/message.h"

/* Whether these compressed bytes also start as JSON, a git request or a GraphQL document does. */
bool plain_reading_exists(const struct message *request, struct slice sent);
