#include "policy/file/sandbox/limits.h"

#include "base/text/number.h"
#include "policy/file/sandbox/settings.h"

enum {
	CONNECTIONS_MAX = 1000000
};

static bool read_connections(struct loader *loader, const struct node *value, void *into)
{
	uint64_t count;

	if (!loader_number(loader, value, 1, CONNECTIONS_MAX, &count))
		return false;
	((struct sandbox_builder *)into)->limits.connections = (uint32_t)count;
	return true;
}

static bool read_rate_limit(struct loader *loader, const struct node *value, void *into)
{
	struct slice period = value->text, amount;
	enum limit limit = 0;

	if (!loader_expect_text(loader, value))
		return false;
	while (strcmp(limit_info(limit)->name, loader->key) != 0)
		limit++;
	struct rate_limit *rate_limit = &((struct sandbox_builder *)into)->limits.on[limit];
	bool in_bytes = limit_info(limit)->in_bytes;

	slice_cut(&period, '/', &amount);
	if (!(in_bytes ? number_parse_size : number_parse_count)(slice_trim(amount),
	                                                         &rate_limit->amount) ||
	    !number_parse_period(slice_trim(period), &rate_limit->period))
		return loader_fail(loader, value, "%s is %s, and not \"%.100s\"", loader->key,
		                   in_bytes ? "a size and a period, such as 4KiB/h"
		                            : "a count and a period, such as 600/min or 2M/day",
		                   value->text.data);
	return rate_limit->amount <= RATE_LIMIT_MAX ||
	       loader_fail(loader, value, "%s is at most %s in a period", loader->key,
	                   in_bytes ? "200TiB" : "219902G");
}

static bool read_resource(struct loader *loader, const struct node *value, void *into)
{
	return settings_read(loader, value, setting_of_resource(resource_find(slice_of(loader->key))),
	                     into);
}

bool limits_read(struct loader *loader, const struct node *value, struct sandbox_builder *builder)
{
	struct key keys[1 + LIMIT_COUNT + RESOURCE_COUNT + 1] = {{"connections", read_connections}};

	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
		keys[1 + limit] = (struct key){limit_info(limit)->name, read_rate_limit};
	for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
		keys[1 + LIMIT_COUNT + resource] = (struct key){resource_name(resource), read_resource};
	return loader_keys(loader, value, keys, builder);
}
