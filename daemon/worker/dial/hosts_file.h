/* The system's hosts file, as it was when the policy was loaded. The zero one is empty. */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "policy/net/host.h"

enum {
	ANSWER_MAX = 16
};

/* The addresses of one name. */
struct answer {
	struct address addresses[ANSWER_MAX];
	size_t count;
};

struct hosts_file {
	struct arena arena;
	struct table names;
};

/* Replaces what it held. Lines that cannot be read are passed over, as the C library does. */
void hosts_file_load(struct hosts_file *file, struct slice text);
void hosts_file_release(struct hosts_file *file);

/* Fills a zero answer. */
MUST_USE bool hosts_file_find(const struct hosts_file *file, const struct host *host,
                              struct answer *answer);
