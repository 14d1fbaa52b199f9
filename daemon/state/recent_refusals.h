/* A sandbox's last refusals, in memory that all workers share. No reader or writer ever waits. */
#pragma once

#include "base/buffer.h"
#include "policy/decide/reason.h"

#include <stdatomic.h>

enum {
	RECENT_COUNT = 10,
	RECENT_TEXT_MAX = 369,
};

struct recent_refusal {
	int64_t time; /* by the wall clock */
	uint32_t reason;
	uint16_t length;
	bool is_rule; /* or else the text is a host */
	char text[RECENT_TEXT_MAX];
};

/* The zero value is empty. */
struct recent {
	_Atomic uint64_t count;
	struct recent_slot {
		_Atomic uint64_t check; /* a hash of the words, so that a half-written slot is skipped */
		_Atomic uint64_t words[sizeof(struct recent_refusal) / sizeof(uint64_t)];
	} slots[RECENT_COUNT];
};

/* `rule` is the refused call, written as a rule. If it is empty or too long, `host` is stored. */
void recent_add(struct recent *recent, enum reason reason, struct slice rule, struct slice host);

void recent_clear(struct recent *recent);

/* Adds "refusals" to a JSON object, newest first. */
void recent_describe(struct buffer *out, struct recent *recent);
