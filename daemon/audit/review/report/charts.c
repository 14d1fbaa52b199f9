#include "daemon/audit/review/report/charts.h"

#include "daemon/audit/review/wording.h"

enum {
	WIDTH = 1040,
	HEIGHT = 220,
	LEFT = 72,
	TOP = 12,
	BASE = HEIGHT - 28,
	BARS_LEAST = 24, /* so that a short log does not give a few huge ones */
};

/*
 * Returns the smallest of 2, 4, 6, 8, 10, 20, 40 and so on that is enough. Half of each is whole.
 */
static uint64_t round_scale(const struct timeline *timeline)
{
	uint64_t most = 1, step = 2;

	for (size_t i = 0; i < timeline->count; i++)
		if (timeline->bars[i].calls > most)
			most = timeline->bars[i].calls;
	while ((most - 1) / step >= 5)
		step *= 10;
	return most > UINT64_MAX - step ? most : (most + step - 1) / step * step;
}

/* A bar has a minimum length, so that one refusal among thousands of calls is visible. */
static double measure(uint64_t count, uint64_t scale, double full, double least)
{
	double length = full * (double)count / (double)scale;

	return count && length < least ? least : length;
}

static void add_grid(struct buffer *out, uint64_t scale)
{
	for (int i = 0; i <= 2; i++) {
		int y = BASE - i * (BASE - TOP) / 2;
		buffer_format(out,
		              "<line x1='%d' x2='%d' y1='%d' y2='%d'/>"
		              "<text x='%d' y='%d' text-anchor='end'>",
		              LEFT, WIDTH, y, y, LEFT - 8, y + 4);
		wording_add_count(out, scale / 2 * (uint64_t)i);
		buffer_add_text(out, "</text>");
	}
}

static void add_bar(struct buffer *out, const struct timeline *timeline, size_t index,
                    uint64_t scale, double pitch)
{
	const struct timeline_bar *bar = &timeline->bars[index];
	double x = LEFT + pitch * (double)index;
	double refused = measure(bar->refused, scale, BASE - TOP, 2);
	double allowed = measure(bar->calls - bar->refused, scale, BASE - TOP, 2);

	buffer_add_text(out, "<g><title>");
	wording_add_time(out, timeline->start + (int64_t)index * timeline->width);
	buffer_add_text(out, ": ");
	wording_add_counted(out, bar->calls, "call");
	buffer_add_text(out, ", ");
	wording_add_count(out, bar->refused);
	buffer_format(out,
	              " refused</title>"
	              "<rect class='refused' x='%.1f' y='%.1f' width='%.1f' height='%.1f'/>"
	              "<rect class='allowed' x='%.1f' y='%.1f' width='%.1f' height='%.1f'/></g>\n",
	              x, BASE - refused, pitch - 2, refused, x, BASE - refused - allowed, pitch - 2,
	              allowed);
}

void charts_add_timeline(struct buffer *out, const struct timeline *timeline)
{
	static const char *const anchors[] = {"start", "middle", "end"};
	size_t slots = timeline->count < BARS_LEAST ? BARS_LEAST : timeline->count;
	uint64_t scale = round_scale(timeline);

	buffer_format(out,
	              "<svg class='chart' viewBox='0 0 %d %d' role='img' "
	              "aria-label='Allowed and refused calls over time'>",
	              WIDTH, HEIGHT);
	add_grid(out, scale);
	for (size_t i = 0; i < timeline->count; i++)
		if (timeline->bars[i].calls)
			add_bar(out, timeline, i, scale, (double)(WIDTH - LEFT) / (double)slots);
	for (int i = 0; i <= 2; i++) {
		buffer_format(out, "<text x='%d' y='%d' text-anchor='%s'>", LEFT + i * (WIDTH - LEFT) / 2,
		              HEIGHT - 6, anchors[i]);
		wording_add_time(out, timeline->start + (int64_t)slots * timeline->width * i / 2);
		buffer_add_text(out, "</text>");
	}
	buffer_add_text(out, "</svg>\n");
}

void charts_add_share(struct buffer *out, const struct figures *figures, uint64_t most)
{
	double refused = measure(figures->refused, most, 99, 1);

	buffer_format(out,
	              "<svg viewBox='0 0 100 1' preserveAspectRatio='none' aria-hidden='true'>"
	              "<rect class='refused' width='%.1f' height='1'/>"
	              "<rect class='allowed' x='%.1f' width='%.1f' height='1'/></svg>",
	              refused, refused, measure(figures->calls - figures->refused, most, 99, 1));
}
