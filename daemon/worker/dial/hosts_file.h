/* The system's hosts file, as it was when the policy was loaded. The zero value is empty. */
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

/* Replaces the contents. Like the C library, it skips lines that it cannot parse. */
void hosts_file_load(struct hosts_file *file, struct slice text);
void hosts_file_release(struct hosts_file *file);

/* Fills in `answer`, which must be zero. False if the file does not have the name. */
MUST_USE bool hosts_file_find(const struct hosts_file *file, const struct host *host,
                              struct answer *answer);
