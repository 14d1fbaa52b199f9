#include "base/error.h"

#include "base/codec/encoding.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* Sets the error to the formatted text, then ": " and `cause` if there is one. */
PRINTF(3, 0)
static void compose(struct error *error, const char *cause, const char *format, va_list arguments)
{
	struct error composed;
	int kept_errno = errno;

	vsnprintf(composed.text, sizeof composed.text, format, arguments);
	if (cause) {
		size_t used = strlen(composed.text);
		snprintf(composed.text + used, sizeof composed.text - used, ": %s", cause);
	}
	*error = composed;
	errno = kept_errno;
}

void error_write(struct error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	compose(error, NULL, format, arguments);
	va_end(arguments);
}

void error_write_errno(struct error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	compose(error, strerror(errno), format, arguments);
	va_end(arguments);
}

void error_write_prefix(struct error *error, const char *format, ...)
{
	const struct error cause = *error;
	va_list arguments;

	va_start(arguments, format);
	compose(error, cause.text, format, arguments);
	va_end(arguments);
}

void notice(const char *format, ...)
{
	struct error message;
	char storage[5 * sizeof message.text];
	struct buffer line = buffer_fixed(storage, sizeof storage);
	va_list arguments;

	va_start(arguments, format);
	compose(&message, NULL, format, arguments);
	va_end(arguments);
	buffer_add_text(&line, "keymoat: ");
	printable_encode(&line, slice_of(message.text));
	buffer_add_byte(&line, '\n');
	(void)!TEMP_FAILURE_RETRY(write(STDERR_FILENO, storage, buffer_length(&line)));
}
