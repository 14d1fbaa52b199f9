#include "base/text/number.h"

#include "base/os/clock.h"

int number_digit(char c)
{
	if (ascii_is_digit(c))
		return c - '0';
	c = ascii_lower(c);
	return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

static bool parse(struct slice digits, unsigned base, uint64_t most, uint64_t *number)
{
	uint64_t value = 0;

	for (size_t i = 0; i < digits.length; i++) {
		unsigned digit = (unsigned)number_digit(digits.data[i]);
		if (digit >= base || digit > most || value > (most - digit) / base)
			return false;
		value = value * base + digit;
	}
	*number = value;
	return digits.length > 0;
}

bool number_parse(struct slice digits, uint64_t most, uint64_t *number)
{
	return parse(digits, 10, most, number);
}

bool number_parse_hex(struct slice digits, uint64_t most, uint64_t *number)
{
	return parse(digits, 16, most, number);
}

struct unit {
	struct slice suffix;
	uint64_t multiplier;
};

/* Uses the first unit whose suffix ends the text, so a table must list "ms" before "s". */
static bool parse_with_unit(struct slice text, const struct unit *units, size_t unit_count,
                            uint64_t most, uint64_t *number)
{
	for (size_t i = 0; i < unit_count; i++) {
		if (!slice_ends_with(text, units[i].suffix))
			continue;
		struct slice digits = slice_trim(slice_head(text, text.length - units[i].suffix.length));
		if (!number_parse(digits, most / units[i].multiplier, number))
			return false;
		*number *= units[i].multiplier;
		return true;
	}
	return false;
}

bool number_parse_duration(struct slice text, int64_t *milliseconds)
{
	static const struct unit units[] = {
		{SLICE_INIT("ms"), 1},       {SLICE_INIT("s"), SECOND}, {SLICE_INIT("m"), MINUTE},
		{SLICE_INIT("min"), MINUTE}, {SLICE_INIT("h"), HOUR},   {SLICE_INIT("d"), DAY},
		{SLICE_INIT("day"), DAY},
	};
	uint64_t length;

	if (!parse_with_unit(text, units, COUNT_OF(units), 3650 * DAY, &length))
		return false;
	*milliseconds = (int64_t)length;
	return true;
}

bool number_parse_size(struct slice text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{SLICE_INIT("KiB"), 1ULL << 10},
		{SLICE_INIT("MiB"), 1ULL << 20},
		{SLICE_INIT("GiB"), 1ULL << 30},
		{SLICE_INIT("TiB"), 1ULL << 40},
		{SLICE_INIT("kB"), 1000},
		{SLICE_INIT("KB"), 1000},
		{SLICE_INIT("MB"), 1000000},
		{SLICE_INIT("GB"), 1000000000},
		{SLICE_INIT("TB"), 1000000000000},
		{SLICE_INIT("B"), 1},
		{SLICE_INIT(""), 1},
	};

	return parse_with_unit(text, units, COUNT_OF(units), INT64_MAX, bytes);
}

bool number_parse_count(struct slice text, uint64_t *count)
{
	static const struct unit units[] = {
		{SLICE_INIT("k"), 1000},       {SLICE_INIT("K"), 1000}, {SLICE_INIT("M"), 1000000},
		{SLICE_INIT("G"), 1000000000}, {SLICE_INIT(""), 1},
	};

	return parse_with_unit(text, units, COUNT_OF(units), INT64_MAX, count);
}

bool number_parse_period(struct slice text, int64_t *milliseconds)
{
	char storage[32];
	struct buffer duration = buffer_fixed(storage, sizeof storage);

	if (text.length && !ascii_is_digit(text.data[0]))
		buffer_add_byte(&duration, '1');
	buffer_add(&duration, text);
	return number_parse_duration(buffer_slice(&duration), milliseconds) && *milliseconds > 0;
}
