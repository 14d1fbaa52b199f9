#include "daemon/cli/commands/approvals/merged_list.h"

#include "base/codec/encoding.h"
#include "base/memory.h"

#include <stdio.h>

struct gathering {
	const char *key;
	json_t *items;
};

static int collect(const struct invocation *invocation, const struct daemon_answer *answer)
{
	const struct gathering *gathering = answer->context;
	json_t *items = json_object_get(answer->json, gathering->key);

	(void)invocation;
	for (size_t i = 0; i < json_array_size(items); i++)
		json_object_set_new(json_array_get(items, i), "socket",
		                    json_string_nocheck(answer->socket));
	json_array_extend(gathering->items, items);
	return STATUS_DONE;
}

int gathering_get(const struct invocation *invocation, const char *path, const char *key,
                  json_t **items)
{
	struct gathering gathering = {key, *items = memory_require(json_array())};

	return daemons_send(invocation, &(struct daemon_request){"GET", path, .callback = collect,
	                                                         .context = &gathering});
}

const json_t *gathering_find(const json_t *items, const char *id)
{
	for (size_t i = 0; i < json_array_size(items); i++)
		if (strcmp(daemon_text(json_array_get(items, i), "id"), id) == 0)
			return json_array_get(items, i);
	return NULL;
}

void gathering_print_json(const json_t *item)
{
	SCOPED(json_decrefp) json_t *copy = memory_require(json_deep_copy(item));

	json_object_del(copy, "socket");
	SCOPED(memory_release)
	char *text = memory_require(json_dumps(copy, JSON_COMPACT | JSON_ENSURE_ASCII));
	puts(text);
}

void gathering_print_text(const char *text)
{
	SCOPED(buffer_release) struct buffer safe = buffer_growing(SIZE_MAX / 2);

	printable_encode(&safe, slice_of(text));
	command_print(buffer_slice(&safe));
}
