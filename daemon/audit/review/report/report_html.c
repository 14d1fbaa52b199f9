/* Writes a report as an HTML page. */
#include "daemon/audit/review/report/charts.h"
#include "daemon/audit/review/report/style.h"
#include "daemon/audit/review/wording.h"

enum {
	FINDINGS_OPEN = 5 /* of each kind; the others are collapsed */
};

/* Escapes `text` into the page and empties it. Every string that a sandbox chose passes here. */
static void move_escaped(struct buffer *out, struct buffer *text)
{
	struct slice bytes = buffer_slice(text);

	for (size_t i = 0; i < bytes.length; i++) {
		if (slice_has(SLICE("<>&\"'"), bytes.data[i]))
			buffer_format(out, "&#%d;", bytes.data[i]);
		else
			buffer_add_byte(out, bytes.data[i]);
	}
	buffer_truncate(text, 0);
}

static void add_head(struct buffer *out, const struct report *report)
{
	buffer_format(out,
	              "<!doctype html>\n<html lang='en'>\n<meta charset='utf-8'>\n"
	              "<meta http-equiv='Content-Security-Policy' "
	              "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
	              "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
	              "<title>keymoat audit report</title>\n<style>\n%s</style>\n"
	              "<header><h1><span>keymoat</span> audit report</h1><p>",
	              report_style);
	if (report->total.calls) {
		wording_add_time(out, report->first);
		buffer_add_text(out, " to ");
		wording_add_time(out, report->last);
	}
	buffer_format(out, "%s</p></header>\n<main>\n", report->total.calls ? " UTC" : "No calls.");
}

static void add_tiles(struct buffer *out, const struct report *report)
{
	const struct {
		const char *label;
		uint64_t value;
		void (*add)(struct buffer *out, uint64_t value);
	} tiles[] = {
		{"Findings", report->finding_count, wording_add_count},
		{"Calls", report->total.calls, wording_add_count},
		{"Refused", report->total.refused, wording_add_count},
		{"Sent", report->total.sent, wording_add_size},
		{"Received", report->total.received, wording_add_size},
	};

	buffer_add_text(out, "<dl class='tiles'>");
	for (size_t i = 0; i < COUNT_OF(tiles); i++) {
		buffer_format(out, "<div><dt>%s</dt><dd>", tiles[i].label);
		tiles[i].add(out, tiles[i].value);
		buffer_add_text(out, "</dd></div>");
	}
	buffer_add_text(out, "</dl>\n");
}

static void add_rest(struct buffer *out, size_t count, size_t most)
{
	if (count <= most)
		return;
	buffer_add_text(out, "<p>and ");
	wording_add_count(out, count - most);
	buffer_add_text(out, " more</p>");
}

/* Backquotes mark code in our own sentences. */
static void add_advice(struct buffer *out, struct slice advice)
{
	struct slice part;

	for (bool opens = true; slice_cut(&advice, '`', &part); opens = !opens)
		buffer_format(out, "%.*s%s", SLICE_ARGS(part), opens ? "<code>" : "</code>");
	buffer_add(out, part);
}

static void add_findings(struct buffer *out, const struct report_finding *const *findings,
                         size_t count, size_t most)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(SIZE_MAX / 2);
	const struct report_finding_info *info = report_finding_info(findings[0]->kind);
	size_t shown = size_min(count, most);

	buffer_format(out, "<section class='card finding %s'><h3>%s <span>%s</span></h3><p>",
	              info->severity, info->title, info->severity);
	add_advice(out, slice_of(info->advice));
	buffer_add_text(out, "</p><ul>\n");
	for (size_t i = 0; i < shown; i++) {
		if (i == FINDINGS_OPEN)
			buffer_format(out, "</ul><details><summary>%zu more</summary><ul>\n", shown - i);
		buffer_add_text(out, "<li>");
		wording_add_finding(&text, findings[i]);
		move_escaped(out, &text);
		buffer_add_text(out, "</li>\n");
	}
	buffer_add_text(out, "</ul>");
	add_rest(out, count, most);
	buffer_add_text(out, shown > FINDINGS_OPEN ? "</details></section>\n" : "</section>\n");
}

static void add_timeline(struct buffer *out, const struct timeline *timeline)
{
	buffer_add_text(out, "<h2>Calls over time</h2><section class='card'>");
	charts_add_timeline(out, timeline);
	buffer_add_text(out, "<p><span class='allowed'>&#9632;</span> allowed &ensp;"
	                     "<span class='refused'>&#9632;</span> refused &ensp; A bar is ");
	wording_add_duration(out, timeline->width);
	buffer_add_text(out, ".</p></section>\n");
}

/* Adds a row, or the headings if `row` is NULL. */
static void add_row(struct buffer *out, const struct report *report, enum report_table which,
                    const struct report_row *row)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(SIZE_MAX / 2);
	const char *tag = row ? "td" : "th";

	buffer_add_text(out, "<tr>");
	for (enum report_column column = 0; column < COLUMN_COUNT; column++) {
		if (!wording_has_column(report, which, column))
			continue;
		if (column == COLUMN_CALLS) {
			buffer_format(out, "<%s class='share'>", tag);
			if (row)
				charts_add_share(out, &row->figures, report->tables[which].items[0]->figures.calls);
			buffer_format(out, "</%s>", tag);
		}
		buffer_format(out, "<%s class='%s'>", tag, wording_is_number(column) ? "number" : "name");
		if (row)
			wording_add_cell(&text, row, column);
		else
			buffer_add_text(&text, wording_heading(which, column));
		move_escaped(out, &text);
		buffer_format(out, "</%s>", tag);
	}
	buffer_add_text(out, "</tr>\n");
}

static void add_table(struct buffer *out, const struct report *report, enum report_table which,
                      size_t most)
{
	const struct report_rows *rows = &report->tables[which];

	buffer_format(out, "<h2>%s</h2><section class='card'><table><thead>",
	              wording_table(which)->title);
	add_row(out, report, which, NULL);
	buffer_add_text(out, "</thead><tbody>\n");
	for (size_t i = 0; i < size_min(rows->count, most); i++)
		add_row(out, report, which, rows->items[i]);
	buffer_add_text(out, "</tbody></table>");
	add_rest(out, rows->count, most);
	buffer_add_text(out, "</section>\n");
}

void report_write_html(struct buffer *out, const struct report *report, size_t most)
{
	add_head(out, report);
	add_tiles(out, report);
	buffer_add_text(out, "<p class='caps'>");
	wording_add_caps(out, report);
	buffer_add_text(out, "</p><h2>Findings</h2>\n");
	if (report->finding_count == 0)
		buffer_add_text(out, "<p class='card'>None.</p>\n");
	for (size_t first = 0, count; (count = wording_count_alike(report, first)); first += count)
		add_findings(out, report->findings + first, count, most);
	if (report->timeline->count)
		add_timeline(out, report->timeline);
	for (enum report_table which = 0; which < REPORT_TABLE_COUNT; which++)
		if (report->tables[which].count)
			add_table(out, report, which, most);
	buffer_add_text(out, "</main>\n<footer><p>DNS lookups count as calls. A ~ marks tokens that "
	                     "were partly estimated.</p></footer>\n</html>\n");
}
