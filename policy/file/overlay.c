#include "policy/file/overlay.h"

#include "base/reader.h"
#include "policy/file/sandbox/draft.h"

enum {
	LENGTH_WIDTH = 4
};

void overlay_add(struct buffer *overlay, enum overlay_kind kind, struct slice value)
{
	buffer_add_number(overlay, kind, 1);
	buffer_add_counted(overlay, value, LENGTH_WIDTH);
}

const struct node *overlay_list(struct loader *loader, enum overlay_kind kind)
{
	SCOPED(buffer_release) struct buffer items = buffer_growing(SIZE_MAX / 2);
	struct node *list = ARENA_NEW(&loader->scratch, struct node, 1);

	for (struct reader reader = reader_of(loader->input->overlay);
	     reader.rest.length && !reader.failed;) {
		bool wanted = reader_number(&reader, 1) == kind;
		struct slice text = reader_counted(&reader, LENGTH_WIDTH);
		if (!wanted)
			continue;
		struct node *value = ARENA_NEW(&loader->scratch, struct node, 1);
		*value = (struct node){.kind = NODE_TEXT, .text = arena_copy(&loader->scratch, text)};
		buffer_add(&items, slice_make(&(struct item){.value = value}, sizeof(struct item)));
		list->count++;
	}
	list->kind = NODE_LIST;
	list->items = (const void *)arena_copy(&loader->scratch, buffer_slice(&items)).data;
	return list;
}

const struct node *overlay_value(struct loader *loader, enum overlay_kind kind)
{
	const struct node *list = overlay_list(loader, kind);

	return list->count ? list->items[0].value : NULL;
}

/* The index of listeners stays, so that those of a daemon beside this one are never dialled. */
void overlay_finish(struct loader *loader)
{
	struct policy *policy = loader->policy;
	const struct sandbox *sandbox = policy->private_sandbox;

	if (!sandbox)
		return;
	policy->workers = 1;
	policy->listener_count = 0;
	for (size_t i = 0; i < policy->secret_count; i++) {
		struct secret_spec *secret = table_get(&loader->secrets, slice_of(policy->secrets[i].name));
		secret->withheld = true;
		for (size_t j = 0; j < sandbox->secret_count; j++)
			secret->withheld &= sandbox->secrets[j]->index != i;
	}
}
