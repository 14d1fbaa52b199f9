/* Reads the sources that call an endpoint. For every reader here, `into` is a struct fetch_spec. */
#include "base/text/number.h"
#include "base/text/word.h"
#include "policy/file/secret/sources.h"

static struct fetch_spec *fetch_of(void *into)
{
	return into;
}

static bool read_url(struct loader *loader, const struct node *value, void *into)
{
	struct origin origin;

	return loader_text(loader, value, &fetch_of(into)->url) &&
	       (source_parse_url(value->text, &origin, loader->error) || loader_place(loader, value));
}

/* Reads a URL to which a path will be appended. */
static bool read_base_url(struct loader *loader, const struct node *value, void *into)
{
	struct slice url = value->text;

	if (!read_url(loader, value, into))
		return false;
	while (slice_ends_with(url, SLICE("/")))
		url.length--;
	fetch_of(into)->url = arena_copy(loader->kept, url).data;
	return !slice_has(url, '?') || loader_fail(loader, value, "this url takes no query");
}

static bool read_key(struct loader *loader, const struct node *value, void *into)
{
	return sources_read_input(loader, value, &fetch_of(into)->key);
}

static bool read_seed(struct loader *loader, const struct node *value, void *into)
{
	return sources_read_input(loader, value, &fetch_of(into)->seed);
}

static bool read_client(struct loader *loader, const struct node *value, void *into)
{
	return loader_text(loader, value, &fetch_of(into)->client);
}

static bool read_subject(struct loader *loader, const struct node *value, void *into)
{
	return loader_text(loader, value, &fetch_of(into)->subject);
}

static bool read_scopes(struct loader *loader, const struct node *value, void *into)
{
	return loader_words(loader, value, &fetch_of(into)->scopes);
}

static bool read_parameters(struct loader *loader, const struct node *value, void *into)
{
	struct field *items = ARENA_NEW(loader->kept, struct field, value->count);

	if (!loader_expect_map(loader, value))
		return false;
	for (size_t i = 0; i < value->count; i++) {
		if (!loader_expect_text(loader, value->items[i].value))
			return false;
		items[i].name = arena_copy(loader->kept, value->items[i].key->text);
		items[i].value = arena_copy(loader->kept, value->items[i].value->text);
	}
	fetch_of(into)->parameters = (struct fields){items, value->count};
	return value->count || loader_fail(loader, value, "%s is empty", loader->key);
}

static bool require(struct loader *loader, const struct node *map, const char *key)
{
	return node_get(map, key) || loader_fail(loader, map, "%s needs \"%s\"", loader->key, key);
}

static bool read_vault_name(struct loader *loader, const struct node *value, const char **name)
{
	if (!loader_text(loader, value, name))
		return false;
	*name += **name == '/';
	return (**name && word_has_only(slice_of(*name), "-_./@+=:~") && !strstr(*name, "..")) ||
	       loader_fail(loader, value, "%s takes letters, digits and -_./@+=:~, with no \"..\"",
	                   loader->key);
}

static bool read_vault_path(struct loader *loader, const struct node *value, void *into)
{
	return read_vault_name(loader, value, &fetch_of(into)->path);
}

static bool read_vault_namespace(struct loader *loader, const struct node *value, void *into)
{
	return read_vault_name(loader, value, &fetch_of(into)->vault_namespace);
}

bool read_vault(struct loader *loader, const struct node *value, void *into)
{
	static const struct key keys[] = {
		{"url", read_base_url},
		{"path", read_vault_path},
		{"token", read_key},
		{"namespace", read_vault_namespace},
		{0},
	};

	fetch_of(into)->key = (struct source_spec){.kind = SOURCE_ENV, .name = "VAULT_TOKEN"};
	return loader_keys(loader, value, keys, into) && require(loader, value, "url") &&
	       require(loader, value, "path");
}

static bool read_client_auth(struct loader *loader, const struct node *value, void *into)
{
	fetch_of(into)->key_in_body = slice_equal(value->text, SLICE("body"));
	return fetch_of(into)->key_in_body || slice_equal(value->text, SLICE("basic")) ||
	       loader_fail(loader, value, "client_auth is basic or body");
}

static bool read_oauth_parameters(struct loader *loader, const struct node *value, void *into)
{
	static const char own[] = "grant_type client_id client_secret refresh_token scope";

	if (!read_parameters(loader, value, into))
		return false;
	for (size_t i = 0; i < value->count; i++)
		if (slice_is_listed(value->items[i].key->text, own))
			return loader_fail(loader, value->items[i].key, "keymoat sets the parameter %s itself",
			                   value->items[i].key->text.data);
	return true;
}

bool read_oauth(struct loader *loader, const struct node *value, void *into)
{
	static const struct key keys[] = {
		{"url", read_url},
		{"client_id", read_client},
		{"client_secret", read_key},
		{"client_auth", read_client_auth},
		{"refresh_token", read_seed},
		{"scopes", read_scopes},
		{"parameters", read_oauth_parameters},
		{0},
	};

	return loader_keys(loader, value, keys, into) && require(loader, value, "url") &&
	       require(loader, value, "client_id") &&
	       (fetch_of(into)->key.name || fetch_of(into)->seed.name ||
	        loader_fail(loader, value, "oauth needs \"client_secret\", \"refresh_token\" or both"));
}

static bool read_installation(struct loader *loader, const struct node *value, void *into)
{
	uint64_t number;

	return loader_text(loader, value, &fetch_of(into)->path) &&
	       (number_parse(value->text, INT64_MAX, &number) ||
	        loader_fail(loader, value, "installation takes the installation's number"));
}

static bool read_repositories(struct loader *loader, const struct node *value, void *into)
{
	const struct word_list *names = &fetch_of(into)->scopes;

	if (!read_scopes(loader, value, into))
		return false;
	for (size_t i = 0; i < names->count; i++)
		if (!*names->words[i] || !word_has_only(slice_of(names->words[i]), "-_."))
			return loader_fail(
				loader, value,
				"a repository is named without its owner, whom the installation gives");
	return true;
}

static bool read_permissions(struct loader *loader, const struct node *value, void *into)
{
	if (!read_parameters(loader, value, into))
		return false;
	for (size_t i = 0; i < value->count; i++)
		if (!value->items[i].key->text.length || !word_has_only(value->items[i].key->text, "_") ||
		    !slice_is_listed(value->items[i].value->text, "read write admin"))
			return loader_fail(loader, value->items[i].key,
			                   "a permission is read, write or admin, as in {contents: read}");
	return true;
}

bool read_github_app(struct loader *loader, const struct node *value, void *into)
{
	static const struct key keys[] = {
		{"url", read_base_url},
		{"app", read_client},
		{"installation", read_installation},
		{"key", read_key},
		{"repositories", read_repositories},
		{"permissions", read_permissions},
		{0},
	};

	fetch_of(into)->url = "https://api.github.com";
	return loader_keys(loader, value, keys, into) && require(loader, value, "app") &&
	       require(loader, value, "installation") && require(loader, value, "key");
}

bool read_google(struct loader *loader, const struct node *value, void *into)
{
	static const struct key keys[] = {
		{"key", read_key},
		{"scopes", read_scopes},
		{"subject", read_subject},
		{0},
	};

	return loader_keys(loader, value, keys, into) && require(loader, value, "key") &&
	       require(loader, value, "scopes");
}
