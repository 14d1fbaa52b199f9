/* The limits on what a sandbox may use: connections, requests, bytes and tokens. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The largest amount that fits the counter that workers share. */
#define RATE_LIMIT_MAX (UINT64_C(200) << 40)

/* An amount that may be used in each period. */
struct rate_limit {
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
	struct rate_limit on[LIMIT_COUNT];
};

struct limit_info {
	const char *name;  /* its key in the configuration */
	const char *spent; /* the cause that a refusal gives */
	bool in_bytes;
};

const struct limit_info *limit_info(enum limit limit);
