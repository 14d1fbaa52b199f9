#include "policy/file/service/catalogue.h"

#include "base/memory.h"
#include "base/text/word.h"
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
	return name.length && word_has_only(name, "-_.") && !service_take_write_suffix(&name);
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
	return !folder ||
	       find_services(findings, folder, loader->policy->names_services, loader->error);
}

static bool locate_folder(struct loader *loader, const struct node *folder)
{
	const char **path = &loader->policy->services_folder;

	loader->policy->names_services = folder != NULL;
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
 * Every load needs a few keys of every service. To save parsing all the built-in files, this parses
 * only one key, and sets `*root` to a map with that key. `*root` is NULL if the file lacks the key
 * or has been read in full.
 */
static bool parse_one_key(struct loader *loader, const struct catalogue_entry *entry,
                          const char *key, const struct node **root)
{
	struct slice start = slice_of(arena_format(&loader->scratch, "\n%s:", key));
	struct slice section = slice_skip(entry->text, slice_find(entry->text, start) + 1);
	struct slice rest = section, line;

	*root = NULL;
	if (entry->is_read || section.length == 0)
		return true;
	while (slice_cut(&rest, '\n', &line) && slice_starts_with(rest, SLICE(" ")))
		continue;
	section.length -= rest.length;
	*root = document_parse(section, entry->service->name, &loader->scratch, loader->error);
	return *root != NULL;
}

static size_t count_entries(const struct loader *loader)
{
	size_t count = 0;

	for (struct catalogue_entry *entry = loader->catalogue; entry; entry = entry->next)
		count++;
	return count;
}

bool catalogue_gather_meters(struct loader *loader)
{
	const struct service_spec **services =
		ARENA_NEW(&loader->scratch, const struct service_spec *, count_entries(loader));
	size_t count = 0;

	for (struct catalogue_entry *entry = loader->catalogue; entry; entry = entry->next) {
		const struct node *root;
		if (!parse_one_key(loader, entry, "meter", &root) ||
		    (root && !read_meter(loader, node_get(root, "meter"), entry->service)))
			return false;
		services[count++] = entry->service;
	}
	return meters_gather(loader, services, count);
}

/* Fills in the policy's service names, and the `prompts` and `model_hosts` of all services. */
static bool index_services(struct loader *loader)
{
	struct policy *policy = loader->policy;
	size_t count = count_entries(loader);
	const struct binding_set **sets = ARENA_NEW(loader->kept, const struct binding_set *, count);

	policy->providers.sets = sets;
	policy->hosted_providers = ARENA_NEW(loader->kept, const struct service_spec *, count);
	policy->service_names.words = ARENA_NEW(loader->kept, const char *, count + 1);
	for (struct catalogue_entry *entry = loader->catalogue; entry; entry = entry->next) {
		struct service_spec *service = entry->service;
		const struct binding_set *set = service->bindings;
		const struct node *root;

		if (!parse_one_key(loader, entry, "prompts", &root) ||
		    (root && !bindings_read(loader, root, BINDING_OF_SERVICE, service, NULL, &set)))
			return false;
		if (!parse_one_key(loader, entry, "model_hosts", &root) ||
		    (root && !read_model_hosts(loader, node_get(root, "model_hosts"), service)))
			return false;
		if (set)
			sets[policy->providers.count++] = set;
		if (service->model_hosts.count)
			policy->hosted_providers[policy->hosted_provider_count++] = service;
		policy->service_names.words[policy->service_names.count++] = service->name;
	}
	return true;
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
	loader->key = outer;
	return index_services(loader);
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
