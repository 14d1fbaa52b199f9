#include "policy/file/secret/fields.h"

#include "base/text/word.h"

/* The variables that keymoat sets in a sandbox, and those that a placeholder would break. */
static const char reserved_variables[] =
	"PATH HOME TERM LANG LC_ALL KEYMOAT_CONFIG KEYMOAT_SANDBOX "
	"HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY YARN_HTTP_PROXY YARN_HTTPS_PROXY NODE_USE_ENV_PROXY "
	"SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS PIP_CERT "
	"REQUESTS_CA_BUNDLE CODEX_CA_CERTIFICATE CARGO_HTTP_CAINFO AWS_CA_BUNDLE "
	"GRPC_DEFAULT_SSL_ROOTS_FILE_PATH GIT_HTTP_PROXY_AUTHMETHOD JAVA_TOOL_OPTIONS SYSTEM_WGETRC "
	"MAMBA_SSL_VERIFY KEYMOAT_PKI KEYMOAT_PLACEHOLDERS";

bool secrets_is_variable(struct slice name)
{
	return name.length > 0 && name.length <= POLICY_SECRET_NAME_MAX &&
	       !ascii_is_digit(name.data[0]) && word_has_only(name, "_");
}

bool secrets_is_free_variable(struct slice name)
{
	return secrets_is_variable(name) && !slice_is_listed(name, reserved_variables);
}

bool secrets_check_name(struct loader *loader, const struct node *name)
{
	if (!secrets_is_variable(name->text))
		return loader_fail(loader, name,
		                   "a secret is named as the variable that a sandbox sees: up to %d "
		                   "letters, digits and _, with no digit first",
		                   POLICY_SECRET_NAME_MAX);
	return secrets_is_free_variable(name->text) ||
	       loader_fail(loader, name,
	                   "a secret cannot be named %s: a sandbox needs that variable "
	                   "for its own settings",
	                   name->text.data);
}

struct place_list {
	struct place *items;
	size_t count;
};

static bool read_place(struct loader *loader, const struct node *node, void *into)
{
	struct place_list *list = into;
	struct place place;

	if (!place_parse(arena_copy(loader->kept, node->text), &place, loader->error))
		return loader_place(loader, node);
	if (!places_have((struct places){list->items, list->count}, &place))
		list->items[list->count++] = place;
	return true;
}

struct places secrets_default_places(void)
{
	static const struct place authorization = {PLACE_HEADER, SLICE_INIT("Authorization")};

	return (struct places){&authorization, 1};
}

bool secrets_read_places(struct loader *loader, const struct node *list, struct places *places)
{
	if (loader_count(list) > POLICY_SECRET_PLACES_MAX)
		return loader_fail(loader, list, "a secret has at most %d places",
		                   POLICY_SECRET_PLACES_MAX);

	struct place_list read = {ARENA_NEW(loader->kept, struct place, loader_count(list)), 0};
	if (!loader_each(loader, list, read_place, &read))
		return false;
	*places = (struct places){read.items, read.count};
	return true;
}
