/*
 * Holds the libraries to the rule of base/memory.h. Left alone, jansson reports a failed allocation
 * as bad JSON, and OpenSSL never tries again to set up what it once could not.
 */
#pragma once

/* Call it before any other use of them. */
void libraries_end_without_memory(void);
