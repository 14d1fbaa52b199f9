#include "daemon/audit/times.h"

#include "base/os/clock.h"

/* Takes `before`, unless that is NUL, and then a number of exactly `width` digits. */
static inline bool take_number(struct slice *rest, char before, size_t width, int64_t most,
                               int64_t *number)
{
	size_t start = before ? 1 : 0;
	int64_t value = 0;

	if (rest->length < start + width || (before && rest->data[0] != before))
		return false;
	for (size_t i = start; i < start + width; i++) {
		if (!ascii_is_digit(rest->data[i]))
			return false;
		value = 10 * value + (rest->data[i] - '0');
	}
	if (value > most)
		return false;
	*rest = slice_skip(*rest, start + width);
	*number = value;
	return true;
}

static int64_t leap_years_through(int64_t year)
{
	return year / 4 - year / 100 + year / 400;
}

static bool take_date(struct slice *rest, int64_t *wall)
{
	static const int before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
	int64_t year, month, day;

	if (!take_number(rest, 0, 4, 9999, &year) || !take_number(rest, '-', 2, 12, &month) ||
	    !take_number(rest, '-', 2, 31, &day) || year < 1970 || month == 0 || day == 0)
		return false;

	int64_t leap = leap_years_through(year) - leap_years_through(year - 1);
	int64_t years = 365 * (year - 1970) + leap_years_through(year - 1) - leap_years_through(1969);

	*wall = (years + before[month - 1] + (month > 2 ? leap : 0) + day - 1) * DAY;
	return day <= before[month] - before[month - 1] + (month == 2 ? leap : 0);
}

static bool take_minutes(struct slice *rest, char before, int64_t *length)
{
	struct slice text = *rest;
	int64_t hours, minutes;

	if (!take_number(&text, before, 2, 23, &hours) || !take_number(&text, ':', 2, 59, &minutes))
		return false;
	*rest = text;
	*length = hours * HOUR + minutes * MINUTE;
	return true;
}

static int64_t take_seconds(struct slice *rest)
{
	int64_t seconds, digit;

	if (!take_number(rest, ':', 2, 59, &seconds))
		return 0;

	int64_t length = seconds * SECOND;
	for (int64_t unit = 100; take_number(rest, unit == 100 ? '.' : 0, 1, 9, &digit); unit /= 10)
		length += digit * unit;
	return length;
}

bool audit_time_parse(struct slice text, int64_t *wall)
{
	int64_t length;

	if (!take_date(&text, wall))
		return false;
	if (!take_minutes(&text, 'T', &length) && !take_minutes(&text, ' ', &length))
		return text.length == 0;
	*wall += length + take_seconds(&text);
	if (take_minutes(&text, '+', &length))
		*wall -= length;
	else if (take_minutes(&text, '-', &length))
		*wall += length;
	else if (slice_equal(text, SLICE("Z")))
		return true;
	return text.length == 0;
}
