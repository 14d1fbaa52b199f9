#include "policy/file/sandbox/settings.h"

#include "policy/file/overlay.h"

/* The values of one key or option, while they are read. */
struct values {
	enum setting_id id;
	enum setting_origin origin;
	struct shared_list read;
};

static bool read_text(struct loader *loader, const struct node *node, struct setting *setting)
{
	const struct setting_spec *spec = &setting_specs[setting->id];
	bool is_on;

	if (!spec->value) {
		if (!loader_boolean(loader, node, &is_on))
			return false;
		setting->text = is_on ? "true" : "false";
		return true;
	}
	if (!loader_text(loader, node, &setting->text))
		return false;
	if (spec->check && !spec->check(loader->key, node->text, loader->error))
		return node->line && loader_place(loader, node);
	if (setting->id == SETTING_DOTENV && slice_equal(node->text, SLICE(SETTING_DOTENV_AUTO)))
		return true;
	if ((setting->origin == SETTING_BY_FILE && spec->path == SETTING_PATH_FROM_FILE) ||
	    (setting->origin == SETTING_BY_PROJECT && spec->path != SETTING_NO_PATH))
		return loader_path(loader, node, node->text, &setting->text);
	return true;
}

static bool read_value(struct loader *loader, const struct node *node, void *into)
{
	struct values *values = into;
	struct setting *setting = ARENA_NEW(loader->kept, struct setting, 1);

	setting->id = values->id;
	setting->origin = values->origin;
	setting->source = loader_source(loader, node);
	setting->label = node->line ? arena_format(loader->kept, "%s: %s", setting->source, loader->key)
	                            : loader->key;
	values->read.items[values->read.count++] = setting;
	return read_text(loader, node, setting);
}

bool settings_read(struct loader *loader, const struct node *value, enum setting_id id,
                   struct sandbox_builder *builder)
{
	struct values values = {id, SETTING_BY_FILE, {0}};

	if (loader->project && value->path == loader->project->path)
		values.origin = SETTING_BY_PROJECT;
	values.read.items = ARENA_NEW(&loader->scratch, const void *, loader_count(value) + 1);
	if (setting_specs[values.id].is_list ? !loader_each(loader, value, read_value, &values)
	                                     : !read_value(loader, value, &values))
		return false;
	shared_list_append(loader, &builder->lists[BUILDER_SETTINGS], values.read);
	return true;
}

bool read_setting(struct loader *loader, const struct node *value, void *into)
{
	return settings_read(loader, value, setting_find(slice_of(loader->key)), into);
}

static bool read_items(struct loader *loader, enum overlay_kind kind, enum setting_origin origin,
                       struct shared_list *list)
{
	const struct node *items = overlay_list(loader->input->overlay, kind, &loader->scratch);
	struct values values = {.origin = origin};

	values.read.items = ARENA_NEW(&loader->scratch, const void *, items->count);
	for (size_t i = 0; i < items->count; i++) {
		struct node value = *items->items[i].value;
		struct slice name;

		if (!slice_cut(&value.text, '=', &name) ||
		    (values.id = setting_find(name)) == SETTING_COUNT)
			return error_set(loader->error, "unknown setting \"%.*s\"", SLICE_ARGS(name));
		loader->key = arena_format(loader->kept, "--%.*s", SLICE_ARGS(name));
		if (!read_value(loader, &value, &values))
			return false;
	}
	shared_list_append(loader, list, values.read);
	return true;
}

bool settings_read_overlay(struct loader *loader, struct sandbox_builder *builder)
{
	return read_items(loader, OVERLAY_DEFAULT, SETTING_BY_DEFAULT, &builder->defaults) &&
	       read_items(loader, OVERLAY_SETTING, SETTING_BY_OPTION,
	                  &builder->lists[BUILDER_SETTINGS]);
}
