#include "policy/file/service/catalogue.h"

#include "base/memory.h"
#include "policy/file/sandbox/bindings.h"
#include "policy/file/service/meters.h"
#include "policy/file/service/mirror_models.h"
#include "policy/file/service/service.h"
#include "policy/services/builtin.h"

#include <stdlib.h>

/* The user's entries come first, and hide built-in ones of the same name. */
struct catalogue_entry {
	struct service_spec *service;
	struct slice text;
	bool is_read;
	struct catalogue_entry *next;
};

static bool is_service_name(struct slice name)
{
	for (size_t i = 0; i < name.length; i++)
		if (!slice_has(SLICE(SHAPE_ALPHANUMERIC "-_."), name.data[i]))
			return false;
	return name.length && !service_take_write_suffix(&name);
}

static struct catalogue_entry **find_slot(struct loader *loader, struct slice name)
{
	struct catalogue_entry **slot = &loader->catalogue;

	while (*slot && !slice_equal_caseless(slice_of((*slot)->service->name), name))
		slot = &(*slot)->next;
	return slot;
}

/* Returns NULL if the name is taken. */
static struct catalogue_entry *add_entry(struct loader *loader, struct slice name,
                                         struct slice text)
{
	struct catalogue_entry **slot = find_slot(loader, name);

	if (*slot)
		return NULL;
	*slot = ARENA_NEW(&loader->scratch, struct catalogue_entry, 1);
	(*slot)->text = text;
	(*slot)->service = ARENA_NEW(loader->kept, struct service_spec, 1);
	(*slot)->service->name = arena_copy(loader->kept, name).data;
	return *slot;
}

static const struct service_spec *open_entry(struct loader *loader, struct catalogue_entry *entry)
{
	if (entry->is_read)
		return entry->service;
	entry->is_read = true;
	if (!entry->service->path)
		buffer_add(&loader->builtins_read, entry->text);
	return service_read(loader, entry->text, entry->service) ? entry->service : NULL;
}

static bool add_own(struct loader *loader, const struct finding *file)
{
	const char *path = arena_copy(loader->kept, file->place).data;

	if (!is_service_name(file->name))
		return error_set(loader->error,
		                 "%s: a service is named after its file, with letters, digits, -, _ and "
		                 "dots, and without " SERVICE_WRITE_SUFFIX " at the end",
		                 path);

	struct catalogue_entry *entry = add_entry(loader, file->name, file->value);
	if (!entry)
		return error_set(loader->error, "%s: another file gives this service already", path);
	entry->service->path = path;
	return open_entry(loader, entry) != NULL;
}

static bool find_user_services(struct loader *loader, enum finding_kind kind,
                               struct buffer *findings)
{
	const char *folder = loader->policy->services_folder;

	(void)kind;
	return !folder || find_services(findings, folder, loader->names_services, loader->error);
}

static bool locate_folder(struct loader *loader, const struct node *folder)
{
	const char **path = &loader->policy->services_folder;

	loader->names_services = folder != NULL;
	if (folder)
		return loader_expect_text(loader, folder) &&
		       loader_path(loader, folder, folder->text, path);
	if (loader->input->ungathered) {
		SCOPED(memory_release) char *usual = find_services_folder(loader->path.data);
		*path = usual ? arena_copy(loader->kept, slice_of(usual)).data : NULL;
	}
	return true;
}

/* A quick test that avoids parsing a built-in file that cannot have the key. */
static bool may_have_key(const struct catalogue_entry *entry, struct slice key)
{
	return entry->service->path || slice_find(entry->text, key) < entry->text.length;
}

/*
 * Returns one key of a built-in file and the indented lines below it. `start` is like "\nmeter:".
 */
static struct slice section_of(struct slice text, struct slice start)
{
	struct slice section = slice_skip(text, slice_find(text, start) + 1);
	struct slice rest = section, line;

	while (slice_cut(&rest, '\n', &line) && slice_starts_with(rest, SLICE(" ")))
		continue;
	return slice_head(section, section.length - rest.length);
}

static size_t count_entries(const struct loader *loader)
{
	size_t count = 0;

	for (struct catalogue_entry *entry = loader->catalogue; entry; entry = entry->next)
		count++;
	return count;
}

/* Every load needs all the meters, so only that section of an unused built-in file is parsed. */
bool catalogue_gather_meters(struct loader *loader)
{
	const struct service_spec **services =
		ARENA_NEW(&loader->scratch, const struct service_spec *, count_entries(loader));
	size_t count = 0;

	for (struct catalogue_entry *entry = loader->catalogue; entry; entry = entry->next) {
		struct slice section =
			entry->is_read ? SLICE("") : section_of(entry->text, SLICE("\nmeter:"));
		if (section.length && !meter_read_alone(loader, section, entry->service))
			return false;
		services[count++] = entry->service;
	}
	return meters_gather(loader, services, count);
}

/* Every load needs all the `prompts` too, and again only that section is parsed. */
static bool gather_providers(struct loader *loader)
{
	const struct binding_set **sets =
		ARENA_NEW(loader->kept, const struct binding_set *, count_entries(loader));
	size_t count = 0;

	for (struct catalogue_entry *entry = loader->catalogue; entry; entry = entry->next) {
		const struct service_spec *service = entry->service;
		struct slice section =
			entry->is_read ? SLICE("") : section_of(entry->text, SLICE("\nprompts:"));

		sets[count] = service->bindings;
		if (section.length) {
			const struct node *root =
				document_parse(section, service->name, &loader->scratch, loader->error);
			if (!root ||
			    !bindings_read(loader, root, BINDING_OF_SERVICE, service, NULL, &sets[count]))
				return false;
		}
		count += sets[count] != NULL;
	}
	loader->policy->providers = (struct binding_sets){sets, count};
	return true;
}

/* Lists the services that have `model_hosts`, and again parses only that section. */
static bool gather_hosted_providers(struct loader *loader)
{
	struct policy *policy = loader->policy;

	policy->hosted_providers =
		ARENA_NEW(loader->kept, const struct service_spec *, count_entries(loader));
	for (struct catalogue_entry *entry = loader->catalogue; entry; entry = entry->next) {
		struct service_spec *service = entry->service;
		struct slice section =
			entry->is_read ? SLICE("") : section_of(entry->text, SLICE("\nmodel_hosts:"));

		if (section.length) {
			const struct node *root =
				document_parse(section, service->name, &loader->scratch, loader->error);
			if (!root || !read_model_hosts(loader, node_get(root, "model_hosts"), service))
				return false;
		}
		if (service->model_hosts.count)
			policy->hosted_providers[policy->hosted_provider_count++] = service;
	}
	return true;
}

static void list_names(struct loader *loader)
{
	struct word_list *names = &loader->policy->service_names;

	names->words = ARENA_NEW(loader->kept, const char *, count_entries(loader) + 1);
	for (struct catalogue_entry *entry = loader->catalogue; entry; entry = entry->next)
		names->words[names->count++] = entry->service->name;
}

bool catalogue_open(struct loader *loader, const struct node *folder)
{
	const char *outer = loader->key;
	struct slice findings;

	loader->key = "services";
	if (!locate_folder(loader, folder))
		return false;
	if (!loader_findings(loader, FINDING_SERVICE, find_user_services, &findings))
		return folder && loader_place(loader, folder);
	for (struct finding file; finding_next(&findings, FINDING_SERVICE, &file);)
		if (!add_own(loader, &file))
			return false;
	for (const struct builtin_service *builtin = builtin_services; builtin->name; builtin++)
		add_entry(loader, slice_of(builtin->name), builtin->text);
	list_names(loader);
	loader->key = outer;
	return gather_providers(loader) && gather_hosted_providers(loader);
}

const struct service_spec *catalogue_find(struct loader *loader, struct slice name)
{
	struct catalogue_entry *entry = *find_slot(loader, name);
	struct spelling spelling = {.typed = name};

	if (entry)
		return open_entry(loader, entry);
	for (entry = loader->catalogue; entry; entry = entry->next)
		spelling_offer(&spelling, entry->service->name);
	spelling_write_error(loader->error, "service", &spelling);
	return NULL;
}

bool catalogue_find_secret(struct loader *loader, const char *name, bool has_own_to,
                           const struct service_spec **service)
{
	struct slice key = slice_of(arena_format(&loader->scratch, " %s:", name));

	*service = NULL;
	for (struct catalogue_entry *entry = loader->catalogue; entry && !*service;
	     entry = entry->next) {
		if (!may_have_key(entry, key))
			continue;
		if (!open_entry(loader, entry))
			return false;

		const struct service_secret *known = service_find_secret(entry->service, name);
		if (known && (!has_own_to || known->with_own_to == WITH_OWN_TO_ALWAYS))
			*service = entry->service;
	}
	return true;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct service_spec *)a)->name, ((const struct service_spec *)b)->name);
}

bool catalogue_list(struct loader *loader)
{
	struct policy *policy = loader->policy;
	size_t count = 0;

	for (struct catalogue_entry *entry = loader->catalogue; entry; entry = entry->next, count++)
		if (!open_entry(loader, entry))
			return false;

	struct service_spec *services = ARENA_NEW(loader->kept, struct service_spec, count);
	for (struct catalogue_entry *entry = loader->catalogue; entry; entry = entry->next)
		services[policy->service_count++] = *entry->service;
	qsort(services, count, sizeof *services, compare_names);
	policy->services = services;
	return true;
}
