#include "daemon/audit/read/download.h"

#include "daemon/audit/read/scan.h"
#include "daemon/audit/times.h"

static struct slice find_member(struct slice object, struct slice name)
{
	for (struct slice key, value; scan_member(&object, &key, &value);)
		if (scan_says(key, name))
			return value;
	return SLICE("");
}

/* None of these strings is written with an escape. */
static struct slice find_text(struct slice object, struct slice name)
{
	struct slice value = find_member(object, name);

	return slice_take_prefix(&value, SLICE("\"")) ? slice_head(value, value.length - 1) : SLICE("");
}

bool audit_download_read(const struct audit_entry *call, struct audit_download *download)
{
	struct slice section = find_member(call->detail, SLICE("package"));

	if (!slice_starts_with(section, SLICE("{")) ||
	    !package_parse(find_text(section, SLICE("name")), &download->package))
		return false;
	download->package.version = find_text(section, SLICE("version"));
	if (!audit_time_parse(find_text(section, SLICE("published")), &download->published))
		download->published = 0;
	return package_is_word(download->package.version);
}
