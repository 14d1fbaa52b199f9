/* Finds the secrets in the text of a project's file, and writes the text with placeholders. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/table.h"

enum redact_format {
	REDACT_DOTENV,
	REDACT_NPMRC,
	REDACT_GIT_CONFIG,
	REDACT_FORMAT_COUNT
};

struct found_secret {
	struct slice name;    /* the variable; fixed for the other formats; empty in a comment */
	struct slice written; /* the bytes of the text that a placeholder replaces */
	struct slice value;   /* what a client would send */
	bool is_variable;     /* it is the variable's whole value, and not only a URL's password, say */
	bool is_overridden;   /* a later line sets the variable again */
	const char *to;       /* a rule for the address that the file gives with the token, or NULL */
	/* Identifies the format, name, address and value, and gives none of them away. */
	const char *digest;
	struct slice placeholder; /* inert until the caller changes it */
	struct found_secret *next;
};

/* Overrides the guess of secrecy.h. Both tables have names as keys. The zero value is ready. */
struct redact_names {
	struct table plain, secret;
	bool are_all_secret;
};

/*
 * Lists the secrets in the order of the text. The list is in `arena`, and points into `text`. The
 * error names an invalid line by its number.
 */
MUST_USE bool redact_find(enum redact_format format, struct slice text,
                          const struct redact_names *names, struct arena *arena,
                          struct found_secret **secrets, struct error *error);

/* Adds `text` to `out`, with each secret that redact_find() listed replaced by its placeholder. */
void redact_write(struct buffer *out, struct slice text, const struct found_secret *secrets);

/*
 * Finds one value. `key` is the name of a variable in a dotenv file, or the digest of a secret. The
 * error continues a sentence that starts with the file.
 */
MUST_USE bool redact_pick(struct slice text, const char *key, struct arena *arena,
                          struct slice *value, struct error *error);

/* A key for redact_pick() that has the form of a digest, and matches no secret. */
#define REDACT_NO_DIGEST "0:"
