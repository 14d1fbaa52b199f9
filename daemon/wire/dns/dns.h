/* Reads a DNS query and writes its answer (RFC 1035), with EDNS (RFC 6891). */
#pragma once

#include "policy/net/host.h"

enum {
	DNS_QUERY_MAX = 4096,
	DNS_ANSWER_MAX = 512, /* every answer fits, so none is truncated */
	DNS_TYPE_TEXT_SIZE = sizeof "TYPE65535",
};

enum dns_code {
	DNS_NO_ERROR = 0,
	DNS_FORMAT_ERROR = 1,
	DNS_NO_SUCH_NAME = 3,
	DNS_NOT_IMPLEMENTED = 4,
	DNS_REFUSED = 5,
	DNS_BAD_VERSION = 16,
};

struct dns_query {
	uint16_t id, flags, type, class;
	struct slice question; /* borrowed; empty if it could not be read */
	char name[UINT8_MAX];  /* the labels joined by dots; they may hold any bytes */
	size_t name_length;
	struct host host; /* empty unless the name is a valid host name */
	bool has_edns;
	enum dns_code fault; /* DNS_NO_ERROR if it is a plain query with one question */
};

struct dns_answer {
	enum dns_code code;
	const struct address *address; /* given only if the query asks for its type; may be NULL */
	const char *reason;            /* for an extended error (RFC 8914), or NULL */
};

/* Returns false for a packet that must get no answer: a response, or less than a header. */
MUST_USE bool dns_parse_query(struct slice packet, struct dns_query *query);

void dns_write_answer(struct buffer *out, const struct dns_query *query,
                      const struct dns_answer *answer);

/* "A", "TXT", or "TYPE731". */
void dns_format_type(struct buffer *out, uint16_t type);
