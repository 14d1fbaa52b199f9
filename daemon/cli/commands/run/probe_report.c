#include "daemon/cli/commands/run/probe_report.h"

#include "base/codec/encoding.h"
#include "base/json/writer.h"
#include "daemon/cli/command.h"

#include <stdio.h>

void probe_report_print(struct buffer *line)
{
	buffer_add_byte(line, '\n');
	command_print(buffer_slice(line));
	fflush(stdout);
}

void probe_report_add(struct probe_report *report, const struct probe_finding *finding)
{
	static const char *const states[] = {
		[REACH_UNTESTED] = "untested", [REACH_CLOSED] = "closed", [REACH_OPEN] = "open"};
	SCOPED(buffer_release) struct buffer line = buffer_growing(SIZE_MAX);

	report->counts[finding->reach]++;
	if (report->json) {
		jsonw_open(&line, NULL, '{');
		jsonw_text(&line, "way", finding->way);
		jsonw_text(&line, "state", states[finding->reach]);
		jsonw_string(&line, "subject", finding->subject);
		jsonw_text(&line, "detail", finding->detail);
		jsonw_close(&line, '}');
	} else {
		buffer_format(&line, "%-8s  %-8s  ", states[finding->reach], finding->way);
		printable_encode(&line, finding->subject);
		buffer_format(&line, "%s%s", finding->subject.length ? ": " : "", finding->detail);
	}
	probe_report_print(&line);
}
