/* The two copies of a project's .keymoat.yaml: the present one, and the one that is trusted. */
#pragma once

#include "base/buffer.h"
#include "daemon/state/project_store.h"

struct project_file {
	bool exists;
	struct slice text;
};

const char *project_file_path(const struct project *project, struct arena *arena);

/* Reads the file that is in the project now. It must be a regular file, and not a link. */
MUST_USE bool project_file_read(const struct project *project, struct arena *arena,
                                struct project_file *file, struct error *error);

/* Reads the copy that project_file_trust() stored. */
MUST_USE bool project_file_read_trusted(const struct project *project, struct arena *arena,
                                        struct project_file *file, struct error *error);

/* Stores a copy. If the file does not exist, this removes the stored one. */
MUST_USE bool project_file_trust(const struct project *project, struct project_file file,
                                 struct error *error);

bool project_file_equal(struct project_file a, struct project_file b);
