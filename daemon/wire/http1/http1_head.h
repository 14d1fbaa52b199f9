/*
 * Reads HTTP/1 heads (RFC 9112). A request must follow the grammar exactly. An answer that does not
 * is called untidy, and is accepted if it has only one reading (see http1_tidy.h). A failure is
 * REASON_MALFORMED or REASON_TOO_LARGE, for responses too.
 */
#pragma once

#include "base/arena.h"
#include "daemon/wire/http/message.h"

enum http1_section {
	HTTP1_REQUEST,
	HTTP1_RESPONSE,
	HTTP1_TRAILERS, /* of a request */
	HTTP1_RESPONSE_TRAILERS
};

/* Finds where a section ends, and looks at no byte twice. Zero it for each section. */
struct http1_scan {
	size_t length; /* of the lines seen so far; once done, it includes the blank line */
	size_t lines;  /* not counting the blank line */
	bool done;
};

/* `input` starts at the section each time. Success without `done` means that more is needed. */
MUST_USE bool http1_scan(struct http1_scan *scan, enum http1_section section, struct slice input,
                         struct failure *failure);

/* What a head says about its connection. */
struct http1_terms {
	bool old_version; /* HTTP/1.0, which has no chunks and no interim answers */
	bool persistent;
	bool untidy;        /* the connection must not be reused, even if this is an interim answer */
	int64_t idle_limit; /* from Keep-Alive; 0 if it names none */
};

/* A section that http1_scan() has finished, and the arena for its array of fields. */
struct http1_text {
	struct slice bytes;
	size_t lines;
	struct arena *arena;
};

/* Each fills a zeroed result, which borrows the text and keeps what was read before a failure. */
MUST_USE bool http1_parse_request(struct http1_text text, struct message *request,
                                  struct http1_terms *terms, struct failure *failure);
MUST_USE bool http1_parse_response(struct http1_text text, struct slice request_method,
                                   struct message *response, struct http1_terms *terms,
                                   struct failure *failure);
MUST_USE bool http1_parse_trailers(struct http1_text text, struct fields *trailers,
                                   struct failure *failure);
