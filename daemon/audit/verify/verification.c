#include "daemon/audit/verify/verification.h"

#include "base/memory.h"
#include "daemon/audit/write/file.h"

#include <sys/stat.h>

void inquiry_report(struct inquiry *inquiry, enum verify_kind kind, const char *name,
                    const char *ending, uint64_t line, const char *format, ...)
{
	SCOPED(memory_release) char *file = memory_format("%s%s", name, ending);
	SCOPED(buffer_release) struct buffer message = buffer_growing(SIZE_MAX);
	va_list arguments;

	va_start(arguments, format);
	buffer_format_list(&message, format, arguments);
	va_end(arguments);
	inquiry->totals.faults += kind != VERIFY_UNSEALED;
	inquiry->job->on_finding(inquiry->job->context,
	                         &(struct verify_finding){kind, file, line, buffer_text(&message)});
}

bool inquiry_finds(const struct inquiry *inquiry, const char *name, const char *ending,
                   uint64_t *size)
{
	SCOPED(memory_release)
	char *path = memory_format("%s/%s%s", inquiry->job->folder, name, ending);
	struct stat status;
	bool found = stat(path, &status) == 0 && S_ISREG(status.st_mode);

	if (size)
		*size = found ? (uint64_t)status.st_size : 0;
	return found;
}

bool inquiry_was_dropped(struct inquiry *inquiry, const char *name)
{
	struct audit_dropped *dropped = &inquiry->dropped;

	return audit_dropped_covers(dropped, name) ||
	       (audit_dropped_load(dropped, inquiry->job->folder, inquiry->job->public_key) &&
	        audit_dropped_covers(dropped, name));
}

void inquiry_expect(struct inquiry *inquiry, struct slice name, const char *witness)
{
	SCOPED(memory_release) char *text = slice_duplicate(name);

	if (!name.length || table_get(&inquiry->missing, name) ||
	    inquiry_finds(inquiry, text, AUDIT_LOG_ENDING, NULL) || inquiry_was_dropped(inquiry, text))
		return;
	table_put(&inquiry->missing, arena_copy(&inquiry->arena, name), inquiry);
	inquiry_report(inquiry, VERIFY_MISSING, text, AUDIT_LOG_ENDING, 0,
	               "the file is gone, though %s names it", witness);
}
