/* Writes a report as JSON. */
#include "base/json/writer.h"
#include "base/os/clock.h"
#include "daemon/audit/review/wording.h"

enum {
	REPORT_VERSION = 1
};

static void add_string(struct buffer *out, const char *key, struct slice value)
{
	if (value.length)
		jsonw_string(out, key, value);
	else
		jsonw_text(out, key, NULL);
}

static void add_time(struct buffer *out, const char *key, int64_t wall)
{
	char storage[40];
	struct buffer text = buffer_fixed(storage, sizeof storage);

	if (wall)
		clock_format(&text, wall);
	add_string(out, key, buffer_slice(&text));
}

static void add_figures(struct buffer *out, const struct figures *figures)
{
	jsonw_number(out, "calls", figures->calls);
	jsonw_number(out, "refused", figures->refused);
	jsonw_number(out, "lookups", figures->lookups);
	jsonw_number(out, "sent", figures->sent);
	jsonw_number(out, "received", figures->received);
	jsonw_number(out, "input_tokens", figures->input_tokens);
	jsonw_number(out, "output_tokens", figures->output_tokens);
	jsonw_number(out, "estimated", figures->estimated);
}

static void add_finding(struct buffer *out, const struct report_finding *finding)
{
	const struct report_finding_info *info = report_finding_info(finding->kind);
	SCOPED(buffer_release) struct buffer message = buffer_growing(SIZE_MAX / 2);

	wording_add_finding(&message, finding);
	jsonw_open(out, NULL, '{');
	jsonw_text(out, "kind", info->name);
	jsonw_text(out, "severity", info->severity);
	jsonw_text(out, "title", info->title);
	jsonw_string(out, "message", buffer_slice(&message));
	jsonw_text(out, "advice", info->advice);
	add_string(out, "sandbox", finding->sandbox);
	add_string(out, "host", finding->host);
	jsonw_number(out, "count", finding->count);
	jsonw_number(out, "sent", finding->sent);
	add_time(out, "first", finding->first);
	add_time(out, "last", finding->last);
	add_string(out, "id", finding->id);
	add_string(out, "method", finding->method);
	add_string(out, "path", finding->path);
	add_string(out, "rule", finding->rule);
	add_string(out, "rule_source", finding->rule_source);
	jsonw_close(out, '}');
}

/* Returns the number of findings that were left out. */
static size_t add_findings(struct buffer *out, const struct report *report, size_t most)
{
	size_t omitted = 0;

	jsonw_open(out, "findings", '[');
	for (size_t first = 0, count; (count = wording_count_alike(report, first)); first += count) {
		for (size_t i = 0; i < size_min(count, most); i++)
			add_finding(out, report->findings[first + i]);
		omitted += count - size_min(count, most);
	}
	jsonw_close(out, ']');
	return omitted;
}

static void add_row(struct buffer *out, enum report_table which, const struct report_row *row)
{
	jsonw_open(out, NULL, '{');
	if (which == REPORT_ROUTES)
		add_string(out, "sandbox", row->sandbox);
	add_string(out, wording_table(which)->row_key, row->name);
	add_figures(out, &row->figures);
	if (which == REPORT_ROUTES) {
		jsonw_open(out, "secrets", '[');
		for (const struct row_list *item = row->secrets; item; item = item->next)
			add_string(out, NULL, item->row->name);
		jsonw_close(out, ']');
	}
	jsonw_close(out, '}');
}

static void add_timeline(struct buffer *out, const struct timeline *timeline)
{
	jsonw_open(out, "timeline", '{');
	add_time(out, "start", timeline->start);
	jsonw_number(out, "step_ms", (uint64_t)timeline->width);
	jsonw_open(out, "calls", '[');
	for (size_t i = 0; i < timeline->count; i++)
		jsonw_number(out, NULL, timeline->bars[i].calls);
	jsonw_close(out, ']');
	jsonw_open(out, "refused", '[');
	for (size_t i = 0; i < timeline->count; i++)
		jsonw_number(out, NULL, timeline->bars[i].refused);
	jsonw_close(out, ']');
	jsonw_close(out, '}');
}

static void add_gaps(struct buffer *out, const struct report *report, size_t most,
                     size_t omitted_findings)
{
	jsonw_open(out, "omitted", '{');
	jsonw_number(out, "findings", omitted_findings);
	for (enum report_table which = 0; which < REPORT_TABLE_COUNT; which++) {
		size_t count = report->tables[which].count;
		jsonw_number(out, wording_table(which)->key, count - size_min(count, most));
	}
	jsonw_close(out, '}');
	jsonw_open(out, "unlisted", '{');
	for (enum report_table which = 0; which < REPORT_TABLE_COUNT; which++)
		jsonw_number(out, wording_table(which)->key, report->tables[which].unlisted);
	jsonw_close(out, '}');
	jsonw_boolean(out, "forgot_hosts", report->forgot_hosts);
}

void report_write_json(struct buffer *out, const struct report *report, size_t most)
{
	jsonw_open(out, NULL, '{');
	jsonw_number(out, "version", REPORT_VERSION);

	size_t omitted_findings = add_findings(out, report, most);
	add_time(out, "first", report->first);
	add_time(out, "last", report->last);
	add_figures(out, &report->total);
	for (enum report_table which = 0; which < REPORT_TABLE_COUNT; which++) {
		const struct report_rows *rows = &report->tables[which];
		jsonw_open(out, wording_table(which)->key, '[');
		for (size_t i = 0; i < size_min(rows->count, most); i++)
			add_row(out, which, rows->items[i]);
		jsonw_close(out, ']');
	}
	add_timeline(out, report->timeline);
	add_gaps(out, report, most, omitted_findings);
	jsonw_close(out, '}');
	buffer_add_byte(out, '\n');
}
