#include "base/os/clock.h"

#include <time.h>

static int64_t microseconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t clock_steady_microseconds(void)
{
	return microseconds(CLOCK_MONOTONIC);
}

int64_t clock_steady(void)
{
	return clock_steady_microseconds() / 1000;
}

int64_t clock_boot(void)
{
	return microseconds(CLOCK_BOOTTIME) / 1000;
}

int64_t clock_wall(void)
{
	return microseconds(CLOCK_REALTIME) / 1000;
}

static void put_digits(char *out, size_t width, int64_t number)
{
	for (; width--; number /= 10)
		out[width] = (char)('0' + number % 10);
}

/* Avoids gmtime_r(), which takes a lock and opens /etc/localtime. A worker cannot open files. */
void clock_format(struct buffer *out, int64_t wall)
{
	/* Years are counted from 1 March 1600, so that a leap day is the last day of its year. */
	static const int month_lengths[] = {31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 31, 29};
	static const struct {
		int64_t days, years, most;
	} cycles[] = {{146097, 400, INT64_MAX}, {36524, 100, 3}, {1461, 4, 24}, {365, 1, 3}};
	char text[] = "0000-00-00T00:00:00.000Z";

	wall = wall < 0 ? 0 : wall;
	int64_t day = wall / DAY + 135080, year = 1600, month = 0;
	for (size_t i = 0; i < COUNT_OF(cycles); i++) {
		int64_t count = day / cycles[i].days;
		count = count < cycles[i].most ? count : cycles[i].most;
		day -= count * cycles[i].days;
		year += count * cycles[i].years;
	}
	while (month < 11 && day >= month_lengths[month])
		day -= month_lengths[month++];

	put_digits(text, 4, year + (month >= 10));
	put_digits(text + 5, 2, (month + 2) % 12 + 1);
	put_digits(text + 8, 2, day + 1);
	put_digits(text + 11, 2, wall % DAY / HOUR);
	put_digits(text + 14, 2, wall % HOUR / MINUTE);
	put_digits(text + 17, 2, wall % MINUTE / SECOND);
	put_digits(text + 20, 3, wall % SECOND);
	buffer_add(out, slice_make(text, sizeof text - 1));
}
