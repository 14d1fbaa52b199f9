#include "daemon/inspect/leak/leak_values.h"

#include "base/memory.h"

#include <stdlib.h>

enum {
	VALUE_MIN = 16, /* not counting spaces, since the scanner also finds a value without them */
	VALUE_MAX = 4096,
};

bool leak_value_is_searched(struct slice value)
{
	size_t count = 0;

	for (size_t i = 0; i < value.length; i++)
		count += value.data[i] != ' ';
	return count >= VALUE_MIN && value.length <= VALUE_MAX;
}

struct leak_values *leak_values_new(const struct named_value *items, size_t count)
{
	struct leak_values *values = NEW(struct leak_values);
	struct slice *searched = ARENA_NEW(&values->arena, struct slice, count);
	size_t used = 0;

	values->references = 1;
	values->names = ARENA_NEW(&values->arena, struct slice, count);
	for (size_t i = 0; i < count && used <= SCANNER_INDEX_MAX; i++) {
		if (!leak_value_is_searched(items[i].value))
			continue;
		values->names[used] = arena_copy(&values->arena, items[i].name);
		searched[used++] = items[i].value;
	}
	values->scanner = used ? scanner_new(searched, used) : NULL;
	return values;
}

struct leak_values *leak_values_retain(struct leak_values *values)
{
	if (values)
		values->references++;
	return values;
}

void leak_values_drop(struct leak_values *values)
{
	if (!values || --values->references)
		return;
	scanner_drop(values->scanner);
	arena_release(&values->arena);
	free(values);
}
