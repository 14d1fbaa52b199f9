/*
 * Offers the services that a project's files and git remotes call for. The sandbox can write those
 * files, so nothing is added until the user accepts it. In the project store, an item is
 * "SERVICE", or "SERVICE SECRET" for a secret that goes with it.
 */
#include "daemon/cli/commands/agent/agent_run.h"
#include "daemon/cli/commands/agent/agent_trial.h"
#include "daemon/cli/config.h"
#include "policy/file/overlay.h"
#include "policy/find/machine.h"

#include "base/os/question.h"
#include "daemon/sandbox/git/forge.h"
#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>

enum {
	SUBFOLDERS_MAX = 200,
	REMOTES_TEXT_MAX = 64 * 1024,
};

struct offer {
	const struct service_spec *service;
	const char *cause;  /* why the project calls for it; NULL if it does not */
	const char *secret; /* NULL if none was found, or the sandbox holds one already */
	bool is_used;       /* by the options or the configuration */
};

struct offers {
	struct arena *arena;
	struct offer *items;
	size_t count;
	struct word_list accepted;
};

/* The cause is the service's pattern and not the file's name, which the sandbox may have chosen. */
static void match_file(struct offers *offers, const char *name)
{
	for (struct offer *offer = offers->items; offer < offers->items + offers->count; offer++)
		for (size_t i = 0; !offer->cause && i < offer->service->offer.files.count; i++)
			if (fnmatch(offer->service->offer.files.words[i], name, FNM_PERIOD) == 0)
				offer->cause = offer->service->offer.files.words[i];
}

static void match_folder(struct offers *offers, const char *folder)
{
	DIR *entries = opendir(folder);

	for (const struct dirent *entry; entries && (entry = readdir(entries));)
		match_file(offers, entry->d_name);
	if (entries)
		closedir(entries);
}

/* Looks one level down too, where a project with several parts keeps their files. */
static void match_files(struct offers *offers, const struct run *run)
{
	const char **paths = machine_list(run->work, offers->arena);

	match_folder(offers, run->project.root);
	match_folder(offers, run->work);
	for (size_t i = 0; paths && paths[i] && i < SUBFOLDERS_MAX; i++)
		match_folder(offers, paths[i]);
}

/* A forge's file allows git's fetches with a rule that ends in git-upload-pack. */
static bool is_forge_at(const struct service_spec *service, const char *word)
{
	const struct routes *read = &service->routes[ROUTE_READ];

	for (size_t i = 0; i < read->count; i++) {
		struct slice rule = slice_of(read->items[i].text);
		if (slice_ends_with(rule, SLICE("/git-upload-pack")) &&
		    slice_find_caseless(rule, slice_of(word)) < rule.length)
			return true;
	}
	return false;
}

static void match_remotes(struct offers *offers, const struct run *run, const struct policy *given)
{
	const char *words[] = {"git", "-C", run->work, "config", "--get-regexp", "^remote\\..*\\.url$",
	                       NULL};
	SCOPED(buffer_release) struct buffer text = {.limit = REMOTES_TEXT_MAX, .sensitive = true};

	if (!agent_trial_run(run, given, words, &text))
		return;
	for (struct slice rest = buffer_slice(&text), key; rest.length;) {
		struct slice url = machine_take_line(&rest);
		slice_cut(&url, ' ', &key);

		const char *word = arena_format(offers->arena, " %.*s/", SLICE_ARGS(forge_host_of(url)));
		for (size_t i = 0; i < offers->count; i++)
			if (is_forge_at(offers->items[i].service, word))
				offers->items[i].cause = "a git remote";
	}
}

static bool find_secret(struct offer *offer, const struct run *run, const struct buffer *overlay,
                        const struct policy *given, struct error *error)
{
	const struct word_list *names = &offer->service->offer.secrets;

	offer->is_used = agent_uses_service(given, offer->service->name);
	for (size_t i = 0; i < names->count; i++)
		if (agent_held_secret(given, names->words[i]))
			return true;
	for (size_t i = 0; i < names->count && !offer->secret; i++) {
		bool is_found;
		if (!agent_trial_find(run, overlay, offer->is_used ? NULL : offer->service->name,
		                      names->words[i], &is_found, error))
			return false;
		offer->secret = is_found ? names->words[i] : NULL;
	}
	return true;
}

static const char *secret_item(const struct offers *offers, const struct offer *offer)
{
	return arena_format(offers->arena, "%s %s", offer->service->name, offer->secret);
}

static bool is_accepted(const struct offers *offers, const char *item)
{
	for (size_t i = 0; i < offers->accepted.count; i++)
		if (strcmp(offers->accepted.words[i], item) == 0)
			return true;
	return false;
}

/* Lists what is not yet accepted: as items for the store, and as lines for the user. */
static struct word_list list_new(const struct offers *offers, struct buffer *lines)
{
	struct word_list items = {ARENA_NEW(offers->arena, const char *, 2 * offers->count + 1), 0};

	for (const struct offer *offer = offers->items; offer < offers->items + offers->count;
	     offer++) {
		size_t before = items.count;

		if (offer->cause && !offer->is_used && !is_accepted(offers, offer->service->name))
			items.words[items.count++] = offer->service->name;
		if (offer->secret && !is_accepted(offers, secret_item(offers, offer)))
			items.words[items.count++] = secret_item(offers, offer);
		if (items.count > before)
			buffer_format(lines, "  %-9s for %s%s%s\n", offer->service->name, offer->cause,
			              offer->secret ? ", with your " : "", offer->secret ? offer->secret : "");
	}
	return items;
}

static bool ask(const char *lines)
{
	notice("this project calls for these services, to download but not to push or publish:");
	fputs(lines, stderr);
	return question_ask(stderr, "Allow them in this project from now on?", true);
}

static bool settle(struct offers *offers, const struct project *project, struct error *error)
{
	SCOPED(buffer_release) struct buffer lines = buffer_growing(SIZE_MAX / 2);

	if (!project_store_read(project, PROJECT_SERVICES, offers->arena, &offers->accepted, error))
		return false;

	struct word_list items = list_new(offers, &lines);
	if (items.count == 0)
		return true;
	if (!question_can_ask(stderr)) {
		notice("these services are left out until you accept them in a terminal, or name them "
		       "with --use and --secret:");
		fputs(buffer_text(&lines), stderr);
		return true;
	}
	return !ask(buffer_text(&lines)) ||
	       (project_store_add(project, PROJECT_SERVICES, items, error) &&
	        project_store_read(project, PROJECT_SERVICES, offers->arena, &offers->accepted, error));
}

static void add_accepted(const struct offers *offers, struct buffer *overlay)
{
	for (const struct offer *offer = offers->items; offer < offers->items + offers->count;
	     offer++) {
		bool adds_use =
			offer->cause && !offer->is_used && is_accepted(offers, offer->service->name);

		if (adds_use)
			overlay_add(overlay, OVERLAY_USE, slice_of(offer->service->name));
		if ((adds_use || offer->is_used) && offer->secret &&
		    is_accepted(offers, secret_item(offers, offer)))
			overlay_add(overlay, OVERLAY_SECRET, slice_of(offer->secret));
	}
}

bool agent_offer_add(struct run *run, struct buffer *overlay, struct error *error)
{
	SCOPED(policy_release) struct policy *catalogue = config_load_catalogue(run->invocation, error);
	SCOPED(policy_release)
	struct policy *given = catalogue ? agent_trial_load(run, overlay, NULL, NULL, error) : NULL;

	if (!given)
		return false;

	struct offers offers = {
		.arena = &run->arena,
		.items = ARENA_NEW(&run->arena, struct offer, catalogue->service_count),
	};
	for (size_t i = 0; i < catalogue->service_count; i++)
		offers.items[offers.count++].service = &catalogue->services[i];
	match_files(&offers, run);
	match_remotes(&offers, run, given);
	for (size_t i = 0; i < offers.count; i++)
		if (offers.items[i].cause && !find_secret(&offers.items[i], run, overlay, given, error))
			return false;
	if (!settle(&offers, &run->project, error))
		return false;
	add_accepted(&offers, overlay);
	return true;
}
