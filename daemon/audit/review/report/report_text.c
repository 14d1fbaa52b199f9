/* Writes a report as text for a terminal. */
#include "daemon/audit/review/wording.h"

enum {
	/* A sandbox chooses its hosts, and one long name must not widen every line. */
	COLUMN_WIDTH_MAX = 48
};

static void add_rest(struct buffer *out, size_t count, size_t most, const char *indent)
{
	if (count <= most)
		return;
	buffer_format(out, "%sand ", indent);
	wording_add_count(out, count - most);
	buffer_add_text(out, " more\n");
}

static void add_findings(struct buffer *out, const struct report *report, size_t most)
{
	buffer_add_text(out, report->finding_count ? "Findings\n" : "Findings\n  None.\n");
	for (size_t first = 0, count; (count = wording_count_alike(report, first)); first += count) {
		const struct report_finding_info *info = report_finding_info(report->findings[first]->kind);

		buffer_format(out, "%s  %s (%s)\n  %s\n", first ? "\n" : "", info->title, info->severity,
		              info->advice);
		for (size_t i = 0; i < size_min(count, most); i++) {
			buffer_add_text(out, "    ");
			wording_add_finding(out, report->findings[first + i]);
			buffer_add_byte(out, '\n');
		}
		add_rest(out, count, most, "    ");
	}
}

static void add_total(struct buffer *out, const struct report *report)
{
	buffer_add_text(out, "\nFrom ");
	wording_add_time(out, report->first);
	buffer_add_text(out, " to ");
	wording_add_time(out, report->last);
	buffer_add_text(out, " UTC\n  ");
	wording_add_counted(out, report->total.calls, "call");
	buffer_add_text(out, ", ");
	wording_add_count(out, report->total.refused);
	buffer_add_text(out, " refused, ");
	wording_add_size(out, report->total.sent);
	buffer_add_text(out, " sent, ");
	wording_add_size(out, report->total.received);
	buffer_add_text(out, " received\n");
}

/* Adds a row, or the headings if `row` is NULL, and widens `widths` to fit the cells. */
static void add_line(struct buffer *out, const struct report *report, enum report_table which,
                     const struct report_row *row, size_t widths[COLUMN_COUNT])
{
	SCOPED(buffer_release) struct buffer cell = buffer_growing(SIZE_MAX / 2);
	size_t gap = 0;

	for (enum report_column column = 0; column < COLUMN_COUNT; column++) {
		if (!wording_has_column(report, which, column))
			continue;
		buffer_truncate(&cell, 0);
		if (row)
			wording_add_cell(&cell, row, column);
		else
			buffer_add_text(&cell, wording_heading(which, column));

		size_t length = size_min(buffer_length(&cell), COLUMN_WIDTH_MAX);
		if (length > widths[column])
			widths[column] = length;

		size_t padding = widths[column] - length;
		gap += 2 + (wording_is_number(column) ? padding : 0);
		if (length)
			buffer_format(out, "%*s%.*s", (int)gap, "", SLICE_ARGS(buffer_slice(&cell)));
		gap = wording_is_number(column) ? 0 : padding;
	}
	buffer_add_byte(out, '\n');
}

static void add_table(struct buffer *out, const struct report *report, enum report_table which,
                      size_t most)
{
	const struct report_rows *rows = &report->tables[which];
	size_t widths[COLUMN_COUNT] = {0};

	buffer_format(out, "\n%s\n", wording_table(which)->title);
	/* The first pass only measures. */
	for (size_t pass = 0, start = buffer_length(out); pass < 2; pass++) {
		buffer_truncate(out, start);
		add_line(out, report, which, NULL, widths);
		for (size_t i = 0; i < size_min(rows->count, most); i++)
			add_line(out, report, which, rows->items[i], widths);
	}
	add_rest(out, rows->count, most, "  ");
}

void report_write_text(struct buffer *out, const struct report *report, size_t most)
{
	if (report->total.calls == 0) {
		buffer_add_text(out, "No calls.\n");
		return;
	}
	add_findings(out, report, most);
	add_total(out, report);
	wording_add_caps(out, report);
	for (enum report_table which = 0; which < REPORT_TABLE_COUNT; which++)
		if (report->tables[which].count)
			add_table(out, report, which, most);
}
