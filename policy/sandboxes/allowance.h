/* How much a sandbox may use. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Fits the counter that workers share. */
#define ALLOWANCE_MAX (UINT64_C(200) << 40)

/* So much in each period. */
struct allowance {
	uint64_t amount;
	int64_t period; /* 0 if it is not set */
};

enum limit {
	LIMIT_REQUESTS,
	LIMIT_SENT,
	LIMIT_RECEIVED,
	LIMIT_MODEL_TOKENS,
	LIMIT_WILDCARD_NAMES,
	LIMIT_COUNT
};

struct limits {
	uint32_t connections;
	struct allowance on[LIMIT_COUNT];
};

struct limit_info {
	const char *name;  /* its key */
	const char *spent; /* the cause of a refusal */
	bool in_bytes;
};

const struct limit_info *limit_info(enum limit limit);
