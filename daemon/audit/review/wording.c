#include "daemon/audit/review/wording.h"

#include "base/codec/encoding.h"
#include "base/os/clock.h"

#define BIT(column) (1U << (column))
#define TRAFFIC                                                                                    \
	(BIT(COLUMN_NAME) | BIT(COLUMN_CALLS) | BIT(COLUMN_REFUSED) | BIT(COLUMN_SENT) |               \
	 BIT(COLUMN_RECEIVED))
#define TOKENS (BIT(COLUMN_INPUT) | BIT(COLUMN_OUTPUT))

void wording_add_count(struct buffer *out, uint64_t count)
{
	char storage[24];
	struct buffer digits = buffer_fixed(storage, sizeof storage);

	buffer_add_decimal(&digits, count);
	for (size_t i = 0, length = buffer_length(&digits); i < length; i++) {
		if (i && (length - i) % 3 == 0)
			buffer_add_byte(out, ',');
		buffer_add_byte(out, storage[i]);
	}
}

void wording_add_counted(struct buffer *out, uint64_t count, const char *noun)
{
	wording_add_count(out, count);
	buffer_format(out, " %s%s", noun, count == 1 ? "" : "s");
}

void wording_add_size(struct buffer *out, uint64_t bytes)
{
	static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
	double amount = (double)bytes;
	size_t unit = 0;

	for (; amount >= 1024; unit++)
		amount /= 1024;
	buffer_format(out, "%.*f %s", unit > 0, amount, units[unit]);
}

void wording_add_duration(struct buffer *out, int64_t milliseconds)
{
	static const struct {
		int64_t length;
		const char *name;
	} units[] = {{DAY, "day"}, {HOUR, "hour"}, {MINUTE, "minute"}, {SECOND, "second"}};
	size_t i = 0;

	while (i + 1 < COUNT_OF(units) && milliseconds < units[i].length)
		i++;

	int64_t tenths = milliseconds / (units[i].length / 10);
	if (tenths % 10)
		buffer_format(out, "%.1f %ss", (double)tenths / 10, units[i].name);
	else
		wording_add_counted(out, (uint64_t)(tenths / 10), units[i].name);
}

void wording_add_time(struct buffer *out, int64_t wall)
{
	char storage[40];
	struct buffer text = buffer_fixed(storage, sizeof storage);

	clock_format(&text, wall);

	struct slice rest = buffer_slice(&text), date;
	slice_cut(&rest, 'T', &date);
	buffer_format(out, "%.*s %.*s", SLICE_ARGS(date), SLICE_ARGS(slice_head(rest, 8)));
}

static void add_name(struct buffer *out, struct slice name, const char *otherwise)
{
	printable_encode(out, name.length ? name : slice_of(otherwise));
}

static void add_rule(struct buffer *out, const struct report_finding *finding)
{
	buffer_add_text(out, ": \"");
	printable_encode(out, finding->rule);
	buffer_add_text(out, "\" at ");
	add_name(out, finding->rule_source, "an unknown place");
	buffer_format(out, " %s", finding->breadth);
}

/* The path comes last, so that a hostile path cannot imitate text that follows it. */
static void add_example(struct buffer *out, const struct report_finding *finding)
{
	if (!finding->path.length || !finding->host.length)
		return;
	buffer_add_text(out, finding->count > 1 ? ", such as " : ", ");
	printable_encode(out, finding->method);
	buffer_add_byte(out, ' ');
	printable_encode(out, finding->path);
}

void wording_add_finding(struct buffer *out, const struct report_finding *finding)
{
	enum report_finding_kind kind = finding->kind;

	add_name(out, finding->sandbox, "(other)");
	if (kind == FOUND_BROAD_RULE) {
		add_rule(out, finding);
	} else if (kind != FOUND_LEARNED) {
		buffer_add_text(out, kind == FOUND_DNS_BURST ? " under " : " to ");
		add_name(out, finding->host, "other hosts");
	}
	buffer_add_text(out, kind == FOUND_BROAD_RULE ? "; " : ": ");
	if (kind == FOUND_LARGE_UPLOAD) {
		wording_add_size(out, finding->sent);
		buffer_add_text(out, " in ");
	}
	if (kind != FOUND_NEW_HOST || !finding->host.length) {
		wording_add_counted(out, finding->count, kind == FOUND_DNS_BURST ? "lookup" : "call");
		buffer_add_byte(out, ' ');
	}
	buffer_add_text(out, finding->count > 1 ? "from " : "at ");
	wording_add_time(out, finding->first);
	add_example(out, finding);
}

void wording_add_caps(struct buffer *out, const struct report *report)
{
	for (enum report_table which = 0; which < REPORT_TABLE_COUNT; which++) {
		if (which == REPORT_ROUTES || report->tables[which].unlisted == 0)
			continue;
		buffer_format(out, "There were too many %s to list: (other) holds ",
		              wording_table(which)->key);
		wording_add_counted(out, report->tables[which].unlisted, "call");
		buffer_add_text(out, " for that reason.\n");
	}
	if (report->forgot_hosts)
		buffer_add_text(out, "There were too many hosts to remember: a new one may not be new.\n");
}

size_t wording_count_alike(const struct report *report, size_t first)
{
	size_t end = first;

	while (end < report->finding_count &&
	       report->findings[end]->kind == report->findings[first]->kind)
		end++;
	return end - first;
}

const struct table_words *wording_table(enum report_table which)
{
	static const struct table_words tables[] = {
		[REPORT_SANDBOXES] = {"sandboxes", "sandbox", "Sandboxes", TRAFFIC | TOKENS},
		[REPORT_HOSTS] = {"hosts", "host", "Hosts", TRAFFIC},
		[REPORT_SECRETS] = {"secrets", "secret", "Secrets", TRAFFIC | TOKENS},
		[REPORT_MODELS] = {"models", "model", "Models",
	                       BIT(COLUMN_NAME) | BIT(COLUMN_CALLS) | TOKENS},
		[REPORT_ROUTES] = {"routes", "host", "Who reached what",
	                       BIT(COLUMN_SANDBOX) | TRAFFIC | BIT(COLUMN_SECRETS)},
		[REPORT_REASONS] = {"reasons", "reason", "Refusals", BIT(COLUMN_NAME) | BIT(COLUMN_CALLS)},
	};

	return &tables[which];
}

bool wording_has_column(const struct report *report, enum report_table which,
                        enum report_column column)
{
	return wording_table(which)->columns & BIT(column) &
	       (report->tables[REPORT_MODELS].count ? ~0U : ~TOKENS);
}

const char *wording_heading(enum report_table which, enum report_column column)
{
	static const char *const headings[] = {
		[COLUMN_SANDBOX] = "sandbox",   [COLUMN_CALLS] = "calls",
		[COLUMN_REFUSED] = "refused",   [COLUMN_SENT] = "sent",
		[COLUMN_RECEIVED] = "received", [COLUMN_INPUT] = "tokens in",
		[COLUMN_OUTPUT] = "tokens out", [COLUMN_SECRETS] = "secrets",
	};

	return column == COLUMN_NAME ? wording_table(which)->row_key : headings[column];
}

void wording_add_cell(struct buffer *out, const struct report_row *row, enum report_column column)
{
	const struct figures *figures = &row->figures;

	switch (column) {
	case COLUMN_SANDBOX:
	case COLUMN_NAME:
		add_name(out, column == COLUMN_NAME ? row->name : row->sandbox, "(other)");
		break;
	case COLUMN_CALLS:
	case COLUMN_REFUSED:
		wording_add_count(out, column == COLUMN_CALLS ? figures->calls : figures->refused);
		break;
	case COLUMN_SENT:
	case COLUMN_RECEIVED:
		wording_add_size(out, column == COLUMN_SENT ? figures->sent : figures->received);
		break;
	case COLUMN_INPUT:
	case COLUMN_OUTPUT:
		buffer_add_text(out, figures->estimated ? "~" : "");
		wording_add_count(out,
		                  column == COLUMN_INPUT ? figures->input_tokens : figures->output_tokens);
		break;
	default:
		for (const struct row_list *item = row->secrets; item; item = item->next) {
			add_name(out, item->row->name, "(other)");
			buffer_add_text(out, item->next ? " " : "");
		}
	}
}
