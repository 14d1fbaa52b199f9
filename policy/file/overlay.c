#include "policy/file/overlay.h"

#include "base/memory.h"
#include "base/reader.h"

enum {
	LENGTH_WIDTH = 4
};

void overlay_add(struct buffer *overlay, enum overlay_kind kind, struct slice value)
{
	buffer_add_number(overlay, kind, 1);
	buffer_add_counted(overlay, value, LENGTH_WIDTH);
}

void overlay_add_setting(struct buffer *overlay, enum overlay_kind kind, enum setting_id setting,
                         const char *value)
{
	SCOPED(memory_release) char *item = memory_format("%s=%s", setting_specs[setting].name, value);

	overlay_add(overlay, kind, slice_of(item));
}

void overlay_add_project(struct buffer *overlay, const char *path, struct slice text)
{
	overlay_add(overlay, OVERLAY_PROJECT_PATH, slice_of(path));
	overlay_add(overlay, OVERLAY_PROJECT_TEXT, text);
}

const struct node *overlay_list(struct slice overlay, enum overlay_kind kind, struct arena *arena)
{
	SCOPED(buffer_release) struct buffer items = buffer_growing(SIZE_MAX / 2);
	struct node *list = ARENA_NEW(arena, struct node, 1);

	for (struct reader reader = reader_of(overlay); reader.rest.length && !reader.failed;) {
		bool wanted = reader_number(&reader, 1) == kind;
		struct slice text = reader_counted(&reader, LENGTH_WIDTH);
		if (!wanted)
			continue;
		struct node *value = ARENA_NEW(arena, struct node, 1);
		*value = (struct node){.kind = NODE_TEXT, .text = arena_copy(arena, text)};
		buffer_add(&items, slice_make(&(struct item){.value = value}, sizeof(struct item)));
		list->count++;
	}
	list->kind = NODE_LIST;
	list->items = (const void *)arena_copy(arena, buffer_slice(&items)).data;
	return list;
}
