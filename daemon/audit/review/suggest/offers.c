#include "daemon/audit/review/suggest/offers.h"

#include "base/json/writer.h"
#include "base/memory.h"
#include "policy/decide/decide.h"
#include "policy/file/load.h"

#include <stdlib.h>

/* Only the loader can turn a service into rules, so this gives it a small configuration in YAML. */
static bool load_form(struct offer *offer, struct policy_input *input, const char *folder,
                      const char *name, const char *suffix)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(POLICY_FILE_MAX);
	struct error ignored;

	jsonw_open(&text, NULL, '{');
	if (folder)
		jsonw_text(&text, "services", folder);
	buffer_format(&text, "%s sandboxes: {offer: {use: [%s%s]}}}", folder ? "," : "", name, suffix);
	input->text = arena_copy(&input->arena, buffer_slice(&text));
	offer->policy = policy_load(input, &ignored);
	offer->use = offer->policy ? offer->policy->sandboxes->uses[0] : NULL;
	return offer->policy != NULL;
}

bool offers_load(struct offers *offers, const char *path, struct error *error)
{
	SCOPED(policy_input_release) struct policy_input input = {0};
	SCOPED(policy_release) struct policy *catalogue = NULL;
	const char *folder = NULL;

	if (!policy_input_read(&input, path, error) ||
	    !(catalogue = policy_load_catalogue(&input, error)))
		return false;
	for (size_t i = 0; i < catalogue->service_count; i++)
		if (catalogue->services[i].path)
			folder = catalogue->services_folder;
	offers->items = memory_new(catalogue->service_count, sizeof *offers->items);
	for (size_t i = 0; i < catalogue->service_count; i++) {
		struct offer *forms = offers->items[offers->count].forms;
		const char *name = catalogue->services[i].name;

		if (!load_form(&forms[0], &input, folder, name, ""))
			continue;
		if (load_form(&forms[1], &input, folder, name, SERVICE_WRITE_SUFFIX))
			offers->count++;
		else
			policy_free(forms[0].policy);
	}
	return true;
}

void offers_release(struct offers *offers)
{
	for (size_t i = 0; i < offers->count; i++) {
		policy_free(offers->items[i].forms[0].policy);
		policy_free(offers->items[i].forms[1].policy);
	}
	free(offers->items);
}

bool offer_covers(const struct offer *offer, const struct target *target)
{
	struct verdict verdict = policy_decide(offer->policy->sandboxes, target);

	return verdict_allows(&verdict);
}

bool offer_binds(const struct offer *offer, const struct target *target)
{
	struct bound bound = bindings_find(offer->policy->sandboxes->bindings, target);

	/* A plain rule for prompts would let the provider fetch anything, so the service is better. */
	return bound.count && !bound.bindings[0]->spec->only_checks;
}
