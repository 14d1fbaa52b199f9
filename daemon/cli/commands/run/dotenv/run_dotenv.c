#include "daemon/cli/commands/run/dotenv/run_dotenv.h"

#include "base/memory.h"
#include "daemon/cli/commands/run/dotenv/dotenv_accept.h"
#include "daemon/cli/commands/run/dotenv/dotenv_files.h"
#include "daemon/cli/commands/run/dotenv/dotenv_hidden.h"
#include "daemon/cli/commands/run/dotenv/dotenv_offers.h"

#include <stdlib.h>

#define COPIES_FOLDER "/.keymoat/redacted"

enum {
	LISTED_MAX = 8
};

/* Names for a message, each once. */
struct listing {
	struct table seen;
	struct buffer text;
};

static void listing_add(struct listing *listing, struct slice name)
{
	if (!table_add(&listing->seen, name, listing) || listing->seen.count > LISTED_MAX + 1)
		return;
	if (listing->seen.count > LISTED_MAX)
		buffer_add_text(&listing->text, " and others");
	else
		buffer_format(&listing->text, "%s%.*s", listing->seen.count > 1 ? ", " : "",
		              SLICE_ARGS(name));
}

static void listing_release(struct listing *listing)
{
	table_release(&listing->seen);
	buffer_release(&listing->text);
}

static bool read_names(struct run *run, struct error *error)
{
	struct dotenv *dotenv = run->dotenv;
	const struct policy *policy = run->snapshot->policy;

	SETTINGS_EACH (name, run->settings, SETTING_REVEAL)
		table_put(&dotenv->names.plain, arena_copy(&dotenv->arena, slice_of(name->text)),
		          (void *)name);
	for (size_t i = 0; i < policy->secret_count; i++) {
		struct slice name = arena_copy(&dotenv->arena, slice_of(policy->secrets[i].name));
		const struct setting *revealed = table_get(&dotenv->names.plain, name);

		if (revealed && policy->secrets[i].from.is_dotenv)
			return error_set(error,
			                 "%s %s clashes with the secret at %s, which a sandbox never holds",
			                 revealed->label, name.data, policy->secrets[i].source);
		table_put(&dotenv->names.secret, name, dotenv);
	}
	return true;
}

bool run_dotenv_load(struct run *run, struct error *error)
{
	run->dotenv = NEW(struct dotenv);
	run->dotenv->arena.sensitive = true;
	if (!read_names(run, error) || !dotenv_accept_load(run, error) ||
	    !dotenv_files_find(run, error) || !dotenv_accept_load_files(run, error) ||
	    !dotenv_offers_apply(run, error) || !dotenv_accept_save(run, error))
		return false;
	dotenv_hidden_share(run);
	return true;
}

/* Returns false if the placeholder stays inert. */
static bool use_placeholder(const struct run *run, struct found_secret *found)
{
	const struct sandbox *sandbox = run->snapshot->policy->private_sandbox;
	size_t index = dotenv_offers_find_brokered(sandbox, found);

	/* The sandbox may have a secret of this name from elsewhere, whose variable wins anyway. */
	if (index == sandbox->secret_count && found->is_variable) {
		index = dotenv_offers_find_held(sandbox, found->name);
		if (index < sandbox->secret_count && sandbox->secrets[index]->from.is_redacted)
			return false;
	}
	if (index < sandbox->secret_count)
		found->placeholder = run->snapshot->sandbox_credentials[sandbox->index].placeholders[index];
	return index < sandbox->secret_count;
}

/* Equal values stay equal, so a database that starts in the sandbox accepts the URL's password. */
static void choose_placeholders(const struct run *run, const struct dotenv_file *file,
                                struct table *values, struct listing *inert)
{
	for (struct found_secret *found = file->secrets; found; found = found->next) {
		if (found->name.length == 0 || use_placeholder(run, found))
			continue;
		if (!table_add(values, found->value, found))
			found->placeholder =
				((struct found_secret *)table_get(values, found->value))->placeholder;
		if (!found->is_overridden && !table_get(&run->dotenv->declined, slice_of(found->digest)))
			listing_add(inert, found->name);
	}
}

static void replace(struct view *view, const struct dotenv_file *file)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(SIZE_MAX / 2);
	const char *copy = arena_format(&view->arena, COPIES_FOLDER "%s", file->path);

	redact_write(&text, file->text, file->secrets);
	/* If --ro or --rw names the file, it still gets placeholders. Its folder may not be visible. */
	table_remove(&view->entries, slice_of(file->path));
	if (!view_entry_shows_host(view_cover(view, file->path))) {
		view_add(view, VIEW_TEXT, file->path, buffer_text(&text));
		return;
	}
	view_add(view, VIEW_TEXT, copy, buffer_text(&text));
	view_guard(view, VIEW_FROZEN, file->path); /* for the pins */
	view_add(view, VIEW_REPLACED, file->path, copy);
	if (file->link)
		view_freeze_links(view, file->link);
}

static bool hide(struct run *run, const struct setting *setting, struct error *error)
{
	struct view *view = &run->layout.view;
	SCOPED(memory_release)
	char *real = realpath(
		setting->text[0] == '/' ? setting->text : view_join(view, run->work, setting->text), NULL);

	/* A path that a shared configuration names need not exist in each checkout. */
	if (!real)
		return setting->origin != SETTING_BY_OPTION ||
		       error_set_errno(error, "%s %s", setting->label, setting->text);
	if (view_is_within(run->work, real))
		return error_set(error, "%s %s would hide the working folder", setting->label,
		                 setting->text);
	view_guard(view, VIEW_FORBIDDEN, real);
	return true;
}

bool run_dotenv_layout(struct run *run, struct error *error)
{
	struct view *view = &run->layout.view;
	SCOPED(listing_release) struct listing readable = {.text = buffer_growing(SIZE_MAX / 2)};
	SCOPED(listing_release) struct listing inert = {.text = buffer_growing(SIZE_MAX / 2)};
	SCOPED(table_release) struct table values = {0};

	SETTINGS_EACH (hidden, run->settings, SETTING_HIDE)
		if (!hide(run, hidden, error))
			return false;
	for (const struct dotenv_file *file = run->dotenv->files; file; file = file->next) {
		if (!view_entry_shows_host(view_cover(view, file->path)))
			continue;
		if (file->is_redacted && file->fault) {
			notice("%s is hidden from the sandbox: %s", file->label, file->fault);
			view_guard(view, VIEW_FORBIDDEN, file->path);
		} else if (file->is_redacted && file->secrets) {
			choose_placeholders(run, file, &values, &inert);
			replace(view, file);
		} else if (file->secrets || (file->fault && file->text.length)) {
			listing_add(&readable, slice_of(file->label));
		}
	}
	if (readable.seen.count)
		notice("the sandbox can read the secrets in %s: --dotenv auto shows placeholders instead",
		       buffer_text(&readable.text));
	if (inert.seen.count)
		notice("hidden, with no destination: %s. To broker one, configure `secrets: {NAME: {from: "
		       "{dotenv: FILE}, to: [HOST]}}`; to show one, add --reveal NAME",
		       buffer_text(&inert.text));
	return true;
}

void run_dotenv_redact_git(const struct run *run, struct slice text, struct buffer *out)
{
	SCOPED(arena_release) struct arena arena = {.sensitive = true};
	struct found_secret *secrets = NULL;
	struct error never;

	if (settings_last(run->settings, SETTING_DOTENV))
		(void)!redact_find(REDACT_GIT_CONFIG, text, &run->dotenv->names, &arena, &secrets, &never);
	for (struct found_secret *found = secrets; found; found = found->next)
		use_placeholder(run, found);
	redact_write(out, text, secrets);
}

void run_dotenv_list_placeholders(const struct run *run, struct buffer *out)
{
	for (const struct dotenv_file *file = run->dotenv->files; file; file = file->next)
		for (const struct found_secret *found = file->is_redacted ? file->secrets : NULL; found;
		     found = found->next)
			buffer_format(out, "%.*s\n", SLICE_ARGS(found->placeholder));
}

void run_dotenv_release(struct run *run)
{
	SCOPED(memory_release) struct dotenv *dotenv = STEAL(run->dotenv);

	if (!dotenv)
		return;
	table_release(&dotenv->names.plain);
	table_release(&dotenv->names.secret);
	table_release(&dotenv->paths);
	table_release(&dotenv->stored);
	table_release(&dotenv->accepted);
	table_release(&dotenv->declined);
	arena_release(&dotenv->arena);
}
