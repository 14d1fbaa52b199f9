/* Writes, reads and checks the keeper's signatures. docs/reference/audit-log.md has the formats. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "daemon/audit/format.h"
#include "daemon/audit/times.h"

#include <openssl/types.h>

enum {
	AUDIT_SIGNATURE_TEXT_SIZE = 88 + 1
};

struct audit_seal {
	char file[AUDIT_FILE_NAME_SIZE];
	struct audit_position position;
	char time[AUDIT_TIME_LENGTH + 1];
	int64_t wall;
	bool last;
	char signature[AUDIT_SIGNATURE_TEXT_SIZE];
};

/*
 * Adds a seal, signed now, as a line for NAME.seals. After a failure, `line` may hold part of it.
 */
MUST_USE bool audit_seal_write(struct buffer *line, const char *name,
                               const struct audit_position *position, bool last,
                               EVP_PKEY *seal_key);

/* Parses a seal without checking its signature. */
MUST_USE bool audit_seal_parse(struct audit_seal *seal, struct slice line);

bool audit_seal_is_signed(const struct audit_seal *seal, EVP_PKEY *public_key);

/* Adds the signature of `statement`, in base64. */
MUST_USE bool audit_sign(struct buffer *out, struct slice statement, EVP_PKEY *seal_key);

/* `signature` is in base64. */
bool audit_signature_holds(struct slice statement, const char *signature, EVP_PKEY *public_key);

/* Loads an Ed25519 public key from a PEM file. The caller frees the key. */
MUST_USE EVP_PKEY *audit_public_key_load(const char *path, struct error *error);
