#include "policy/file/secret/sources.h"

#include "base/os/clock.h"
#include "policy/file/secret/fields.h"

#define DEFAULT_TIMEOUT (30 * SECOND)
#define TIMEOUT_MAX (10 * MINUTE)

struct source_builder {
	struct source_spec spec;
	struct fetch_spec fetch;
	size_t kinds; /* how many kinds of source the file gives; it must give one */
};

static struct source_builder *choose(void *into, enum source_kind kind, const char *name)
{
	struct source_builder *builder = into;

	builder->kinds++;
	builder->spec.kind = kind;
	builder->spec.name = name;
	return builder;
}

static bool read_env(struct loader *loader, const struct node *value, void *into)
{
	return loader_text(loader, value, &choose(into, SOURCE_ENV, NULL)->spec.name) &&
	       (secrets_is_variable(value->text) ||
	        loader_fail(loader, value,
	                    "env takes a variable's name, with no $, and not its value"));
}

static bool read_file(struct loader *loader, const struct node *value, void *into)
{
	const char **name = &choose(into, SOURCE_FILE, NULL)->spec.name;

	if (slice_starts_with(value->text, SLICE(SOURCE_CREDENTIALS_PREFIX)))
		return loader_text(loader, value, name);
	return loader_expect_text(loader, value) && loader_path(loader, value, value->text, name);
}

static bool read_dotenv(struct loader *loader, const struct node *value, void *into)
{
	((struct source_builder *)into)->spec.is_dotenv = true;
	return read_file(loader, value, into);
}

bool sources_read_command(struct loader *loader, const struct node *value, const char *example,
                          struct word_list *command)
{
	if (value->kind != NODE_LIST)
		return loader_fail(loader, value, "%s takes a list, as in %s: no shell reads it",
		                   loader->key, example);
	if (!loader_words(loader, value, command))
		return false;

	struct slice program = slice_of(command->words[0]);
	return !slice_has(program, '/') || loader_path(loader, value, program, &command->words[0]);
}

static bool read_command(struct loader *loader, const struct node *value, void *into)
{
	return sources_read_command(loader, value, "[gh, auth, token]",
	                            &choose(into, SOURCE_COMMAND, loader->key)->fetch.command);
}

static bool choose_vault(struct loader *loader, const struct node *value, void *into)
{
	return read_vault(loader, value, &choose(into, SOURCE_VAULT, loader->key)->fetch);
}

static bool choose_oauth(struct loader *loader, const struct node *value, void *into)
{
	return read_oauth(loader, value, &choose(into, SOURCE_OAUTH, loader->key)->fetch);
}

static bool choose_github_app(struct loader *loader, const struct node *value, void *into)
{
	return read_github_app(loader, value, &choose(into, SOURCE_GITHUB_APP, loader->key)->fetch);
}

static bool choose_google(struct loader *loader, const struct node *value, void *into)
{
	return read_google(loader, value, &choose(into, SOURCE_GOOGLE, loader->key)->fetch);
}

bool sources_read_pointer(struct loader *loader, const struct node *value, const char **pointer)
{
	if (!loader_text(loader, value, pointer))
		return false;

	bool valid = **pointer == '/' && value->text.length <= SOURCE_POINTER_MAX;
	for (const char *tilde = *pointer; valid && (tilde = strchr(tilde, '~')); tilde++)
		valid = tilde[1] == '0' || tilde[1] == '1';
	return valid || loader_fail(loader, value,
	                            "%s takes a JSON pointer of up to 255 bytes, such as /data/token; "
	                            "in a name, write ~ as ~0 and / as ~1",
	                            loader->key);
}

static bool read_json(struct loader *loader, const struct node *value, void *into)
{
	struct source_spec *spec = &((struct source_builder *)into)->spec;

	if (spec->is_dotenv)
		return loader_fail(loader, value,
		                   "json does not go with dotenv, which reads the secret's name");
	if (spec->kind == SOURCE_OAUTH && slice_equal(value->text, SLICE("/refresh_token")))
		return loader_fail(loader, value, "a refresh token mints others, so it goes into no call");
	return sources_read_pointer(loader, value, &spec->pointer);
}

static bool read_expiry(struct loader *loader, const struct node *value, void *into)
{
	struct source_builder *builder = into;

	if (builder->spec.kind != SOURCE_COMMAND)
		return loader_fail(loader, value, "expiry goes with command only");
	return sources_read_pointer(loader, value, &builder->fetch.expiry_pointer);
}

static bool is_local(const struct source_builder *builder)
{
	return builder->spec.kind == SOURCE_ENV || builder->spec.kind == SOURCE_FILE;
}

static bool expect_fetched(struct loader *loader, const struct node *value,
                           const struct source_builder *builder)
{
	return !is_local(builder) ||
	       loader_fail(loader, value, "%s goes with a command or an endpoint, not env or file",
	                   loader->key);
}

static bool read_refresh(struct loader *loader, const struct node *value, void *into)
{
	struct source_builder *builder = into;

	return expect_fetched(loader, value, builder) &&
	       loader_duration(loader, value, &builder->fetch.refresh) &&
	       (builder->fetch.refresh >= SECOND ||
	        loader_fail(loader, value, "refresh is at least 1s"));
}

static bool read_timeout(struct loader *loader, const struct node *value, void *into)
{
	struct source_builder *builder = into;

	return expect_fetched(loader, value, builder) &&
	       loader_duration(loader, value, &builder->fetch.timeout) &&
	       (builder->fetch.timeout <= TIMEOUT_MAX ||
	        loader_fail(loader, value, "timeout is at most 10m"));
}

bool sources_read_input(struct loader *loader, const struct node *value, struct source_spec *input)
{
	static const struct key keys[] = {
		{"env", read_env},
		{"file", read_file},
		{"json", read_json},
		{0},
	};
	struct source_builder builder = {0};

	if (value->kind == NODE_MAP && !loader_keys(loader, value, keys, &builder))
		return false;
	*input = builder.spec;
	return builder.kinds == 1 ||
	       loader_fail(loader, value,
	                   "%s does not belong in the file: give it {env: NAME} or {file: PATH}",
	                   loader->key);
}

static void add_words(struct buffer *out, const char *const *words, size_t count)
{
	buffer_add_number(out, count, 4);
	for (size_t i = 0; i < count; i++)
		buffer_add_counted(out, slice_of(words[i]), 4);
}

/* Encodes every field that affects a fetch's result. Timing and the `json` pointer are left out. */
static struct slice identify(struct loader *loader, const struct source_builder *builder)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(SIZE_MAX / 2);
	const struct fetch_spec *fetch = &builder->fetch;
	const char *const words[] = {
		builder->spec.name,     fetch->expiry_pointer, fetch->url,          fetch->path,
		fetch->vault_namespace, fetch->client,         fetch->subject,      fetch->key.name,
		fetch->key.pointer,     fetch->seed.name,      fetch->seed.pointer,
	};

	add_words(&out, words, COUNT_OF(words));
	add_words(&out, fetch->command.words, fetch->command.count);
	add_words(&out, fetch->scopes.words, fetch->scopes.count);
	buffer_add_number(&out, fetch->key_in_body, 1);
	for (size_t i = 0; i < fetch->parameters.count; i++) {
		buffer_add_counted(&out, fetch->parameters.items[i].name, 4);
		buffer_add_counted(&out, fetch->parameters.items[i].value, 4);
	}
	return arena_copy(loader->kept, buffer_slice(&out));
}

static struct source_spec finish(struct loader *loader, const struct source_builder *builder)
{
	struct source_spec spec = builder->spec;

	if (!is_local(builder)) {
		struct fetch_spec *fetch = ARENA_NEW(loader->kept, struct fetch_spec, 1);
		*fetch = builder->fetch;
		fetch->identity = identify(loader, builder);
		spec.fetch = fetch;
	}
	return spec;
}

struct source_spec sources_make_command(struct loader *loader, struct word_list command,
                                        const char *pointer)
{
	const struct source_builder builder = {
		.spec = {.kind = SOURCE_COMMAND, .name = "command", .pointer = pointer},
		.fetch = {.timeout = DEFAULT_TIMEOUT, .command = command},
	};

	return finish(loader, &builder);
}

bool read_secret_source(struct loader *loader, const struct node *value, void *into)
{
	static const struct key keys[] = {
		{"env", read_env},
		{"file", read_file},
		{"dotenv", read_dotenv},
		{"command", read_command},
		{"vault", choose_vault},
		{"oauth", choose_oauth},
		{"github_app", choose_github_app},
		{"google", choose_google},
		{"json", read_json},
		{"expiry", read_expiry},
		{"refresh", read_refresh},
		{"timeout", read_timeout},
		{0},
	};
	struct secret_spec *secret = into;
	struct source_builder builder = {.fetch.timeout = DEFAULT_TIMEOUT};

	if (value->kind == NODE_MAP && !loader_keys(loader, value, keys, &builder))
		return false;
	if (builder.kinds != 1)
		return loader_fail(loader, value,
		                   "from takes one source: {env: NAME}, {file: PATH}, or one of dotenv, "
		                   "command, vault, oauth, github_app and google");
	if (builder.spec.is_dotenv)
		builder.spec.pointer = secret->name;
	secret->has_own_from = true;
	secret->from = finish(loader, &builder);
	return true;
}
