#include "daemon/cli/commands/run/dotenv/dotenv_offers.h"

#include "daemon/cli/commands/run/dotenv/dotenv_accept.h"
#include "daemon/cli/commands/run/dotenv/dotenv_files.h"
#include "daemon/keeper/gather.h"
#include "policy/file/secret/offers.h"
#include "policy/services/service.h"

#include <stdlib.h>

enum {
	ADDRESSED_MAX = 32 /* tokens that come with their address, in one run */
};

struct offers {
	struct run *run;
	const struct policy *policy; /* without any offers */
	struct buffer overlay;
	struct table names, digests; /* of the offers so far */
	size_t addressed_count;
};

size_t dotenv_offers_find_held(const struct sandbox *sandbox, struct slice name)
{
	size_t i = 0;

	while (i < sandbox->secret_count && !slice_equal(name, slice_of(sandbox->secrets[i]->name)))
		i++;
	return i;
}

size_t dotenv_offers_find_brokered(const struct sandbox *sandbox, const struct found_secret *found)
{
	size_t i = 0;

	while (i < sandbox->secret_count &&
	       !slice_equal(slice_of(found->digest), slice_of(sandbox->secrets[i]->from.pointer)))
		i++;
	return i;
}

static const struct secret_spec *find_defined(const struct policy *policy, const char *name)
{
	for (size_t i = 0; i < policy->secret_count; i++)
		if (strcmp(policy->secrets[i].name, name) == 0)
			return &policy->secrets[i];
	return NULL;
}

static bool holds(const struct sandbox *sandbox, const char *name)
{
	return dotenv_offers_find_held(sandbox, slice_of(name)) < sandbox->secret_count;
}

static bool belongs_to_a_tool(const struct sandbox *sandbox, const char *name)
{
	for (size_t i = 0; i < sandbox->tools.count; i++)
		if (holds(sandbox->tools.items[i]->sandbox, name))
			return !holds(sandbox, name);
	return false;
}

/* The file never takes the place of a value that the user has given the sandbox in another way. */
static bool may_supply(const struct offers *offers, const struct dotenv_file *file,
                       const char *name)
{
	const struct secret_spec *defined = find_defined(offers->policy, name);

	if (!defined)
		return file->is_offered;
	if (belongs_to_a_tool(offers->policy->private_sandbox, name))
		return false;
	if (defined->has_own_from)
		return defined->from.is_dotenv && (file->is_offered || !defined->withheld) &&
		       dotenv_files_get(offers->run->dotenv, defined->from.name) == file;
	return file->is_offered && (defined->withheld || (!defined->is_login && !getenv(name)));
}

static bool is_used(const struct sandbox *sandbox, const char *name)
{
	for (size_t i = 0; i < sandbox->use_count; i++)
		if (service_find_secret(sandbox->uses[i]->service, name))
			return true;
	return false;
}

/* Returns the name under which to offer the value, or NULL. */
static const char *choose_name(struct offers *offers, const struct dotenv_file *file,
                               const struct found_secret *found)
{
	struct arena *arena = &offers->run->dotenv->arena;
	struct error invalid;

	if (!found->to) {
		const char *name = arena_copy(arena, found->name).data;
		return found->is_variable && !found->is_overridden && may_supply(offers, file, name) ? name
		                                                                                     : NULL;
	}
	if (!file->is_offered || offers->addressed_count == ADDRESSED_MAX ||
	    !rule_parse(slice_of(found->to), RULE_SECRET, arena, &(struct rule){0}, &invalid))
		return NULL;

	const char *name =
		arena_format(arena, "%.*s_%zu", SLICE_ARGS(found->name), ++offers->addressed_count);
	return find_defined(offers->policy, name) ? NULL : name;
}

static void offer_found(struct offers *offers, const struct dotenv_file *file,
                        const struct found_secret *found)
{
	const struct sandbox *sandbox = offers->policy->private_sandbox;
	struct slice digest = slice_of(found->digest);

	if (table_get(&offers->run->dotenv->declined, digest) || table_get(&offers->digests, digest))
		return;

	const char *name = choose_name(offers, file, found);
	if (!name || !table_add(&offers->names, slice_of(name), offers))
		return;
	table_put(&offers->digests, digest, offers);
	offer_add(&offers->overlay, &(struct offer){name, file->path, found->digest, found->to,
	                                            .adds_secret = !holds(sandbox, name),
	                                            .is_used = is_used(sandbox, name)});
}

/* Without this, the daemon would take whatever value the sandbox writes into such a source. */
static void offer_nothing(struct offers *offers, const struct secret_spec *secret)
{
	const struct run *run = offers->run;
	const struct dotenv_file *file =
		secret->from.is_dotenv ? dotenv_files_get(run->dotenv, secret->from.name) : NULL;

	if (((file && file->is_redacted) || dotenv_files_is_in_project(run, &secret->from)) &&
	    table_add(&offers->names, slice_of(secret->name), offers))
		offer_add(&offers->overlay,
		          &(struct offer){secret->name, file ? file->path : secret->from.name,
		                          .digest = REDACT_NO_DIGEST});
}

static void offers_release(struct offers *offers)
{
	buffer_release(&offers->overlay);
	table_release(&offers->names);
	table_release(&offers->digests);
}

/* Leaves `*loaded` NULL if there is nothing to offer. */
static bool load_offers(struct run *run, struct snapshot **loaded, struct error *error)
{
	const struct policy *policy = run->snapshot->policy;
	SCOPED(offers_release)
	struct offers offers = {run, policy, .overlay = buffer_growing(SIZE_MAX / 2)};

	buffer_add(&offers.overlay, run->snapshot->input.overlay);
	for (const struct dotenv_file *file = run->dotenv->files; file; file = file->next)
		for (const struct found_secret *found = file->secrets; found; found = found->next)
			if (file->is_redacted)
				offer_found(&offers, file, found);
	for (size_t i = 0; i < policy->secret_count; i++)
		offer_nothing(&offers, &policy->secrets[i]);
	return offers.names.count == 0 ||
	       (*loaded = gather_policy(run->config, buffer_slice(&offers.overlay), error)) != NULL;
}

/* Only the loader knows which offers have a destination, and the user is asked only about those. */
static bool accept_brokered(struct run *run, const struct sandbox *sandbox)
{
	struct dotenv *dotenv = run->dotenv;
	bool are_all_accepted = true;

	for (const struct dotenv_file *file = dotenv->files; file; file = file->next)
		for (const struct found_secret *found = file->secrets; found; found = found->next)
			if (dotenv_offers_find_brokered(sandbox, found) < sandbox->secret_count &&
			    !table_get(&dotenv->declined, slice_of(found->digest)))
				are_all_accepted &= dotenv_accept(run, file, found);
	return are_all_accepted;
}

/* The loop ends, because each pass that does not return has declined another value. */
bool dotenv_offers_apply(struct run *run, struct error *error)
{
	for (;;) {
		SCOPED(snapshot_release) struct snapshot *loaded = NULL;

		if (!load_offers(run, &loaded, error))
			return false;
		if (!loaded)
			return true;
		if (accept_brokered(run, loaded->policy->private_sandbox)) {
			snapshot_free(run->snapshot);
			run->snapshot = STEAL(loaded);
			run->settings = &run->snapshot->policy->private_sandbox->settings;
			return true;
		}
	}
}
