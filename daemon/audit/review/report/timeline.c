#include "daemon/audit/review/report/timeline.h"

#include "base/os/clock.h"
#include "daemon/audit/review/facts.h"

/* Each width divides the next, so that no bar has to be split. */
static int64_t next_width(int64_t width)
{
	static const int64_t widths[] = {5 * SECOND, 15 * SECOND, MINUTE,   5 * MINUTE, 15 * MINUTE,
	                                 HOUR,       2 * HOUR,    6 * HOUR, DAY,        7 * DAY};

	for (size_t i = 0; i < COUNT_OF(widths); i++)
		if (widths[i] > width)
			return widths[i];
	return 2 * width;
}

static void add_to_bar(struct timeline *timeline, int64_t wall, struct timeline_bar more)
{
	size_t index = (size_t)((wall - timeline->start) / timeline->width);

	sum_add(&timeline->bars[index].calls, more.calls);
	sum_add(&timeline->bars[index].refused, more.refused);
	if (index >= timeline->count)
		timeline->count = index + 1;
}

static void make_room(struct timeline *timeline, int64_t wall)
{
	struct timeline old = *timeline;
	int64_t newest = old.start + (int64_t)(old.count - 1) * old.width;
	int64_t first = wall < old.start ? wall : old.start, last = wall > newest ? wall : newest;
	int64_t width = old.width;

	while (last / width - first / width >= TIMELINE_BARS)
		width = next_width(width);
	*timeline = (struct timeline){.start = first - first % width, .width = width};
	for (size_t i = 0; i < old.count; i++)
		add_to_bar(timeline, old.start + (int64_t)i * old.width, old.bars[i]);
}

void timeline_add(struct timeline *timeline, int64_t wall, struct timeline_bar bar)
{
	if (timeline->count == 0)
		*timeline = (struct timeline){.start = wall - wall % SECOND, .width = SECOND};
	else if (wall < timeline->start || wall - timeline->start >= TIMELINE_BARS * timeline->width)
		make_room(timeline, wall);
	add_to_bar(timeline, wall, bar);
}
