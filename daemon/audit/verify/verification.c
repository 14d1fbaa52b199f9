#include "daemon/audit/verify/verification.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "daemon/audit/format.h"

#include <sys/stat.h>

void verification_report(struct verification *verification, enum verify_kind kind, const char *name,
                         const char *ending, uint64_t line, const char *format, ...)
{
	SCOPED(memory_release) char *file = memory_format("%s%s", name, ending);
	SCOPED(buffer_release) struct buffer message = buffer_growing(SIZE_MAX);
	va_list arguments;

	va_start(arguments, format);
	buffer_format_list(&message, format, arguments);
	va_end(arguments);
	verification->totals.faults += kind != VERIFY_UNSEALED;
	verification->job->on_finding(
		verification->job->context,
		&(struct verify_finding){kind, file, line, buffer_text(&message)});
}

bool verification_finds(const struct verification *verification, const char *name,
                        const char *ending, uint64_t *size)
{
	SCOPED(memory_release)
	char *path = memory_format("%s/%s%s", verification->job->folder, name, ending);
	struct stat status;
	bool found = stat(path, &status) == 0 && S_ISREG(status.st_mode);

	if (size)
		*size = found ? (uint64_t)status.st_size : 0;
	return found;
}

bool verification_was_dropped(struct verification *verification, const char *name)
{
	struct audit_dropped *dropped = &verification->dropped;

	return audit_dropped_covers(dropped, name) ||
	       (audit_dropped_load(dropped, verification->job->folder, verification->job->public_key) &&
	        audit_dropped_covers(dropped, name));
}

void verification_expect(struct verification *verification, struct slice name, const char *named_by)
{
	SCOPED(memory_release) char *text = slice_duplicate(name);

	if (!name.length || table_get(&verification->missing, name) ||
	    verification_finds(verification, text, AUDIT_LOG_ENDING, NULL) ||
	    verification_was_dropped(verification, text))
		return;
	table_put(&verification->missing, arena_copy(&verification->arena, name), verification);
	verification_report(verification, VERIFY_MISSING, text, AUDIT_LOG_ENDING, 0,
	                    "the file is gone, though %s names it", named_by);
}
