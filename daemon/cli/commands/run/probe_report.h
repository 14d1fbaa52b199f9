/* Prints and counts the findings of `keymoat probe`. */
#pragma once

#include "base/buffer.h"
#include "daemon/sandbox/probe/reach.h"

struct probe_report {
	bool json;
	size_t counts[REACH_OPEN + 1];
};

struct probe_finding {
	const char *way;
	enum reach reach;
	struct slice subject;
	const char *detail;
};

void probe_report_add(struct probe_report *report, const struct probe_finding *finding);

/* Ends the line, and prints it at once. */
void probe_report_print(struct buffer *line);
