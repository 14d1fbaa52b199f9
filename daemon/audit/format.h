/* The constants of the audit log's file format, and a position in a log file. */
#pragma once

#include <stdint.h>

#define AUDIT_LOG_ENDING ".jsonl"
#define AUDIT_SEALS_ENDING ".seals"

enum {
	AUDIT_FORMAT_VERSION = 1,
	AUDIT_FILE_NAME_SIZE = 64, /* without the folder or the ending, but with the NUL */
};

/* The end of a line in a log file, with the hash of the chain up to there. */
struct audit_position {
	uint64_t lines, bytes;
	uint8_t chain[32];
};
