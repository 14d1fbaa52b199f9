/* The lines that tell the user, before the agent starts, what it can and cannot have. */
#include "daemon/cli/commands/agent/agent_run.h"
#include "daemon/cli/commands/run/dotenv/dotenv_state.h"

enum {
	LISTED_MAX = 8
};

struct listing {
	struct buffer text;
	size_t count;
};

static void list(struct listing *listing, const char *item)
{
	if (listing->count++ < LISTED_MAX)
		buffer_format(&listing->text, "%s%s", listing->count > 1 ? ", " : "", item);
}

static void print(const char *label, struct listing *listing)
{
	if (listing->count > LISTED_MAX)
		buffer_format(&listing->text, " and %zu more", listing->count - LISTED_MAX);
	notice("%-9s %s", label, listing->count ? buffer_text(&listing->text) : "nothing");
	buffer_release(&listing->text);
	listing->count = 0;
}

static bool is_of_a_service(const struct sandbox *sandbox, const struct rule_set *set)
{
	for (size_t i = 0; i < sandbox->use_count; i++) {
		const struct service_use *use = sandbox->uses[i];
		if (set == use->rules || (use->bindings && set == use->bindings->allow))
			return true;
	}
	return false;
}

static void list_allowed(struct listing *listing, struct run *run, const struct sandbox *sandbox)
{
	size_t rules = 0;

	for (size_t i = 0; i < sandbox->use_count; i++)
		list(listing, sandbox->uses[i]->text);
	for (size_t i = 0; i < sandbox->allow.count; i++)
		if (!is_of_a_service(sandbox, sandbox->allow.sets[i]))
			rules += sandbox->allow.sets[i]->count;
	if (rules)
		list(listing, arena_format(&run->arena, "%zu rule%s", rules, rules == 1 ? "" : "s"));
}

static void list_hidden(struct listing *listing, const struct agent_run *self, struct run *run)
{
	bool sees_home = view_entry_shows_host(view_cover(&run->layout.view, run->layout.user_home));

	list(listing, sees_home ? "the usual credentials in your home folder" : "your home folder");
	if (self->hidden_count)
		list(listing, arena_format(&run->arena, "%zu secret%s in the agent's settings",
		                           self->hidden_count, self->hidden_count == 1 ? "" : "s"));
	for (const struct dotenv_file *file = run->dotenv->files; file; file = file->next)
		if (file->is_redacted && file->secrets)
			list(listing, arena_format(&run->arena, "the secrets in %s", file->label));
	SETTINGS_EACH (hidden, run->settings, SETTING_HIDE)
		list(listing, hidden->text);
}

void agent_banner_print(const struct agent_run *self, struct run *run)
{
	static const char *const other_calls[] = {
		[MODE_ENFORCE] = "are refused",
		[MODE_ASK] = "wait for your answer in `keymoat pending -f`",
		[MODE_LEARN] = "are allowed and recorded",
	};
	const struct sandbox *sandbox = run->snapshot->policy->private_sandbox;
	struct listing listing = {.text = buffer_growing(SIZE_MAX / 2)};

	list_allowed(&listing, run, sandbox);
	print("allowed:", &listing);
	for (size_t i = 0; i < sandbox->secret_count; i++)
		list(&listing,
		     arena_format(&run->arena, "%s%s", sandbox->secrets[i]->name,
		                  run->snapshot->policy->secrets[sandbox->secrets[i]->index].is_login
		                      ? " (your login)"
		                      : ""));
	print("brokered:", &listing);
	for (size_t i = 0; i < sandbox->tools.count; i++)
		list(&listing, sandbox->tools.items[i]->name);
	if (sandbox->tools.count)
		print("tools:", &listing);
	list_hidden(&listing, self, run);
	print("hidden:", &listing);
	notice("other calls %s", other_calls[sandbox->mode]);
}
