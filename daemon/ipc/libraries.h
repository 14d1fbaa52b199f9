/*
 * Makes jansson, c-ares and OpenSSL end the process when memory runs out, as base/memory.h does.
 * Otherwise jansson reports a failed allocation as bad JSON, and OpenSSL never retries a setup that
 * failed once.
 */
#pragma once

/* Call it before any other use of those libraries. */
void libraries_end_without_memory(void);
