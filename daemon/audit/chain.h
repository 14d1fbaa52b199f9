/*
 * The hash chain through the lines of an audit file. Each line ends in a link, which shows the
 * start of the hash of the chain so far and of that line. docs/reference/audit-log.md has the
 * details.
 */
#pragma once

#include "base/buffer.h"
#include "daemon/audit/format.h"

#include <openssl/types.h>

struct audit_chain {
	struct audit_position position; /* the end of the newest line */
	EVP_MD *sha256;
	EVP_MD_CTX *context;
};

/* The chain of an empty file starts at the zero position. */
MUST_USE struct audit_chain audit_chain_start(const struct audit_position *position);
void audit_chain_release(struct audit_chain *chain);

/* Ends the line that starts at offset `start` of `out`, a JSON object that is still open. */
void audit_chain_end_line(struct audit_chain *chain, struct buffer *out, size_t start);
