/*
 * Derives a sandbox's token, placeholders and capture key. They depend only on the installation key
 * and on the sandbox's name and generation, so they survive restarts and all replicas agree on
 * them. Users keep them in files, so the output for a given input must never change.
 */
#pragma once

#include "base/secret.h"
#include "policy/policy.h"

/* Adds the sandbox's password for a shared listener: letters, digits and underscores. */
void derive_token(struct buffer *out, const struct secret *installation_key,
                  const struct sandbox *sandbox);

/* Adds the secret's placeholder, in the secret's shape. It does not depend on the value. */
void derive_placeholder(struct buffer *out, const struct secret *installation_key,
                        const struct sandbox *sandbox, const struct secret_spec *secret);

/* Sets the key that encrypts the sandbox's captured tokens. The sandbox never sees this key. */
void derive_capture_key(struct secret *out, const struct secret *installation_key,
                        const struct sandbox *sandbox);
