#include "daemon/audit/read/filter.h"

#include "daemon/audit/read/download.h"

static bool has_labels(const struct audit_filter *filter, const struct audit_entry *call)
{
	for (size_t i = 0; i < filter->label_count; i++)
		if (!audit_entry_has_label(call, filter->labels[i].key, filter->labels[i].value))
			return false;
	return true;
}

static bool has_package(const struct audit_filter *filter, const struct audit_entry *call)
{
	struct audit_download download;

	return audit_download_read(call, &download) &&
	       package_list_has(filter->packages, &download.package);
}

bool audit_filter_passes(const struct audit_filter *filter, const struct audit_entry *call)
{
	return call->wall >= filter->since && (!filter->until || call->wall < filter->until) &&
	       (!filter->denied || audit_entry_is_denied(call)) &&
	       (!filter->sandbox.length || slice_equal(call->sandbox, filter->sandbox)) &&
	       (!filter->host.length || slice_equal(call->host, host_slice(&filter->host))) &&
	       (!filter->secret.length || audit_names_have(call->secrets, filter->secret)) &&
	       (!filter->packages || has_package(filter, call)) && has_labels(filter, call);
}
