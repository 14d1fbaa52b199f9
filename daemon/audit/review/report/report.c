#include "daemon/audit/review/report/report.h"

const struct report_finding_info *report_finding_info(enum report_finding_kind kind)
{
	static const struct report_finding_info kinds[] = {
		[FOUND_PLACEHOLDER_MISDIRECTED] =
			{"placeholder_misdirected", "high", "Misdirected placeholders",
	         "The sandbox sent what it takes for a secret to the wrong place. No value left."},
		[FOUND_SECRET_SCRUBBED] = {"secret_scrubbed", "high", "Scrubbed secrets",
	                               "An answer showed a secret. Take that path out of its `to`."},
		[FOUND_SECRET_IN_REQUEST] =
			{"secret_in_request", "high", "Secrets in requests",
	         "The sandbox has a real credential. Replace it, unless it is a test key."},
		[FOUND_FOREIGN_CREDENTIAL] =
			{"foreign_credential", "high", "Foreign credentials",
	         "The sandbox tried a key that is not its own, and was refused. Find its source."},
		[FOUND_SECRET_OUT_OF_SCOPE] =
			{"secret_out_of_scope", "medium", "Secrets out of scope",
	         "The sandbox tried a secret outside the methods and paths of its `to`."},
		[FOUND_PRIVATE_ADDRESS] = {"private_address", "medium", "Private addresses",
	                               "A name led to an address that is not public, and was refused."},
		[FOUND_DNS_BURST] = {"dns_burst", "medium", "DNS bursts",
	                         "Many names in a minute look like a tunnel. None was forwarded."},
		[FOUND_LARGE_UPLOAD] = {"large_upload", "medium", "Unusually large uploads",
	                            "If these are not part of the work, set `limits.sent`."},
		[FOUND_BROAD_RULE] = {"broad_rule", "low", "Broad rules",
	                          "Narrow the rule, and try it with `keymoat audit replay`."},
		[FOUND_LEARNED] = {"learned", "low", "Calls let through by learn mode",
	                       "Take the rules from `keymoat audit suggest`, then enforce."},
		[FOUND_NEW_HOST] = {"new_host", "low", "Hosts seen for the first time",
	                        "No earlier call had reached these."},
	};

	return &kinds[kind];
}

void report_release(struct report *report)
{
	arena_release(&report->arena);
}
