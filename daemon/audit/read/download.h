/* Reads which package a recorded call downloaded, or tried to. */
#pragma once

#include "daemon/audit/read/entry.h"
#include "policy/packages/package.h"

struct audit_download {
	struct package package; /* borrowed from the call */
	int64_t published;      /* a wall time, or 0 if the record has none */
};

/* False if the record names no package's file. */
MUST_USE bool audit_download_read(const struct audit_entry *call, struct audit_download *download);
