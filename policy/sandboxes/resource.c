#include "policy/sandboxes/resource.h"

#include "base/text/number.h"

static bool parse_cpus(struct slice text, uint64_t *amount)
{
	struct slice whole;
	uint64_t fraction = 0;

	if (slice_cut(&text, '.', &whole) &&
	    (text.length > 3 || !number_parse(text, RESOURCE_ONE_CPU - 1, &fraction)))
		return false;
	for (size_t digits = text.length; digits < 3; digits++)
		fraction *= 10;
	if (!number_parse(whole, UINT32_MAX, amount))
		return false;
	*amount = *amount * RESOURCE_ONE_CPU + fraction;
	return true;
}

static bool parse_time(struct slice text, uint64_t *amount)
{
	int64_t duration;

	if (!number_parse_duration(text, &duration))
		return false;
	*amount = (uint64_t)duration;
	return true;
}

/* Below the least amount, no sandbox could start. The greatest are those that the kernel takes. */
static const struct {
	const char *name;
	bool (*parse)(struct slice text, uint64_t *amount);
	uint64_t least, most;
	const char *wanted;
} resources[RESOURCE_COUNT] = {
	[RESOURCE_MEMORY] = {"memory", number_parse_size, 8 << 20, INT64_MAX,
                         "a size of at least 8MiB, such as 4GiB"},
	[RESOURCE_PROCESSES] = {"processes", number_parse_count, 3, 4000000,
                            "a count from 3 to 4M, such as 512"},
	[RESOURCE_CPUS] = {"cpus", parse_cpus, RESOURCE_ONE_CPU / 100,
                       UINT64_C(10000) * RESOURCE_ONE_CPU,
                       "a number from 0.01 to 10000, such as 2 or 0.5"},
	[RESOURCE_TIME] = {"time", parse_time, 1, INT64_MAX,
                       "a duration from 1ms to ten years, such as 90s or 2h"},
	[RESOURCE_TMP] = {"tmp", number_parse_size, 64 << 10, INT64_MAX,
                      "a size of at least 64KiB, such as 1GiB"},
};

const char *resource_name(enum resource resource)
{
	return resources[resource].name;
}

enum resource resource_find(struct slice name)
{
	enum resource resource = 0;

	while (resource < RESOURCE_COUNT && !slice_equal(name, slice_of(resources[resource].name)))
		resource++;
	return resource;
}

bool resource_parse(enum resource resource, const char *label, struct slice text, uint64_t *amount,
                    struct error *error)
{
	*amount = 0;
	if (slice_equal(text, SLICE("none")) ||
	    (resources[resource].parse(text, amount) && *amount >= resources[resource].least &&
	     *amount <= resources[resource].most))
		return true;
	if (resources[resource].parse == number_parse_size && !number_parse_size(text, amount))
		return error_set(error,
		                 "%s takes a size with a unit such as MiB, GiB, MB or GB, as in 4GiB, or "
		                 "none; not \"%.*s\"",
		                 label, SLICE_ARGS(slice_head(text, 100)));
	return error_set(error, "%s takes %s, or none; not \"%.*s\"", label, resources[resource].wanted,
	                 SLICE_ARGS(slice_head(text, 100)));
}
