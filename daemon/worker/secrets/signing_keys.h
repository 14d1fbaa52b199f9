/* The worker's cache of AWS signing keys, which the keeper derives. Each is for one sandbox. */
#pragma once

#include "base/table.h"
#include "broker/aws/sigv4.h"
#include "daemon/io/channel.h"

/* Set `keeper` and zero the rest. */
struct signing_keys {
	struct channel *keeper;
	struct table by_question;
	struct list asked, cached; /* the least recently used comes first */
};

struct key_claim {
	struct link link; /* remove it to cancel */
	/* `key` is NULL if there is none. Otherwise it matches the worker's current values. */
	void (*done)(struct key_claim *claim, const struct sigv4_key *key);
};

/* Asks for a key. `done` runs before this returns if the key is cached, and otherwise later. */
void signing_keys_claim(struct signing_keys *keys, const char *sandbox, const struct host *host,
                        const struct sigv4_scope *scope, struct key_claim *claim);

/* Takes the body of a TO_WORKER_SIGNING_KEY. */
MUST_USE bool signing_keys_receive(struct signing_keys *keys, struct reader *body);

/* Call it when a secret's value changes. Replies that are still to come match the new values. */
void signing_keys_forget(struct signing_keys *keys);

void signing_keys_release(struct signing_keys *keys);
