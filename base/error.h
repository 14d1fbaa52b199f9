/*
 * Error messages for people. A function that can fail returns false (or NULL, or -1 for a
 * descriptor). If a person needs the reason, the function takes a `struct error *` as its last
 * parameter, and fills it only on failure. The macros evaluate to false, for `return
 * error_set(...)`.
 */
#pragma once

#include "base/macros.h"

#include <stdbool.h>

struct error {
	char text[1024];
};

typedef void error_callback(const struct error *error, void *context);

void error_write(struct error *error, const char *format, ...) PRINTF(2, 3);
void error_write_errno(struct error *error, const char *format, ...) PRINTF(2, 3);
void error_write_prefix(struct error *error, const char *format, ...) PRINTF(2, 3);

/* Shows the compiler and the analyser that the macros give false. They skip variadic functions. */
static inline bool error_failed(void)
{
	return false;
}

#define error_set(...) (error_write(__VA_ARGS__), error_failed())

/* Like error_set(), but appends ": " and the text for errno. It preserves errno. */
#define error_set_errno(...) (error_write_errno(__VA_ARGS__), error_failed())

/* Puts context and ": " in front of an error that is already set. */
#define error_prefix(...) (error_write_prefix(__VA_ARGS__), error_failed())

/* Prints "keymoat: " and a line to standard error in one write, with control characters escaped. */
void notice(const char *format, ...) PRINTF(1, 2);
