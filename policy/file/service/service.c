#include "policy/file/service/service.h"

#include "policy/file/sandbox/bindings.h"
#include "policy/file/secret/fields.h"
#include "policy/file/service/captures.h"
#include "policy/file/service/fetches.h"
#include "policy/file/service/login.h"
#include "policy/file/service/meters.h"
#include "policy/file/service/mirror_models.h"

static bool read_own(struct loader *loader, const struct node *value, void *into)
{
	return routes_read_kind(loader, value, ((struct service_spec *)into)->routes, false);
}

static bool read_mirrored(struct loader *loader, const struct node *value, void *into)
{
	return routes_read_kind(loader, value, ((struct service_spec *)into)->mirror.routes, true);
}

static bool read_model(struct loader *loader, const struct node *value, void *into)
{
	return loader_boolean(loader, value, &((struct service_spec *)into)->is_model);
}

static bool read_http(struct loader *loader, const struct node *value, void *into)
{
	return loader_boolean(loader, value, &((struct service_spec *)into)->mirror.has_http);
}

static bool read_summary(struct loader *loader, const struct node *value, void *into)
{
	struct slice text = value->text, line;

	slice_cut(&text, '\n', &line);
	((struct service_spec *)into)->summary = arena_copy(loader->kept, line).data;
	return loader_expect_text(loader, value);
}

static bool read_from(struct loader *loader, const struct node *value, void *into)
{
	for (enum mirror_source source = MIRROR_FROM_NPM; source <= MIRROR_FROM_CONDA; source++) {
		if (slice_equal_caseless(value->text, slice_of(mirror_source_name(source)))) {
			((struct service_spec *)into)->mirror.from = source;
			return true;
		}
	}
	return loader_fail(loader, value, "from takes npm, apt or conda");
}

static bool read_name(struct loader *loader, const struct node *node, void *into)
{
	struct variable_names *names = into;

	names->items[names->count++] = loader_keep(loader, node);
	return secrets_is_free_variable(node->text) ||
	       loader_fail(loader, node, "%s takes the name of one that keymoat does not set",
	                   loader->key);
}

static bool read_names(struct loader *loader, const struct node *value,
                       struct variable_names *names)
{
	names->items = ARENA_NEW(loader->kept, const char *, loader_count(value));
	return loader_each(loader, value, read_name, names);
}

static bool read_variable(struct loader *loader, const struct node *value, void *into)
{
	struct service_spec *service = into;
	struct variable_names *names = &service->mirror.variables;

	if (!read_names(loader, value, names))
		return false;
	service->mirror.variable = names->count ? names->items[0] : NULL;
	return true;
}

static bool read_mirror(struct loader *loader, const struct node *value, void *into)
{
	static const struct key keys[] = {
		{"from", read_from},
		{"http", read_http},
		{"variable", read_variable},
		{"read", read_mirrored},
		{"anonymous", read_mirrored},
		{"write", read_mirrored},
		{"write_only", read_mirrored},
		{"except", read_mirrored},
		{"logins", read_mirrored},
		{"captures", read_mirrored_captures},
		{"address", read_mirror_address},
		{"prompts", read_mirror_prompts},
		{"meter", read_mirrored_meter},
		{0},
	};
	struct service_spec *service = into;

	service->mirror.is_possible = true;
	return loader_keys(loader, value, keys, service) &&
	       (service->mirror.routes[ROUTE_READ].count ||
	        loader_fail(loader, value, "mirror needs \"read\", such as [GET HEAD /**]"));
}

static bool read_to(struct loader *loader, const struct node *value, void *into)
{
	struct service_secret *secret = into;

	return routes_read(loader, value, RULE_SECRET, false, &secret->to);
}

static bool read_in(struct loader *loader, const struct node *value, void *into)
{
	return secrets_read_places(loader, value, &((struct service_secret *)into)->places);
}

static bool read_aliases(struct loader *loader, const struct node *value, void *into)
{
	return read_names(loader, value, &((struct service_secret *)into)->aliases);
}

static bool read_shape(struct loader *loader, const struct node *value, void *into)
{
	struct service_secret *secret = into;

	if (!loader_expect_text(loader, value))
		return false;
	secret->shape = shape_parse(value->text, loader->kept, loader->error);
	return secret->shape || loader_place(loader, value);
}

static bool read_with_own_to(struct loader *loader, const struct node *value, void *into)
{
	static const char *const words[] = {
		[WITH_OWN_TO_ALWAYS] = "always",
		[WITH_OWN_TO_IF_USED] = "if_used",
		[WITH_OWN_TO_NEVER] = "never",
	};

	for (size_t i = 0; i < COUNT_OF(words); i++) {
		if (slice_equal(value->text, slice_of(words[i]))) {
			((struct service_secret *)into)->with_own_to = (enum with_own_to)i;
			return true;
		}
	}
	return loader_fail(loader, value, "with_own_to takes always, if_used or never");
}

static bool read_variables(struct loader *loader, const struct node *value, void *into)
{
	static const struct key keys[] = {
		{"to", read_to},
		{"in", read_in},
		{"shape", read_shape},
		{"aliases", read_aliases},
		{"from", read_login_sources},
		{"files", read_login_files},
		{"variables", read_login_variables},
		{"with_own_to", read_with_own_to},
		{0},
	};
	struct service_spec *service = into;

	if (!loader_expect_map(loader, value))
		return false;

	struct service_secret *secrets = ARENA_NEW(loader->kept, struct service_secret, value->count);
	for (size_t i = 0; i < value->count; i++) {
		const struct node *name = value->items[i].key;
		loader->key = secrets[i].name = loader_keep(loader, name);
		secrets[i].places = secrets_default_places();
		if (!secrets_check_name(loader, name) ||
		    !loader_keys(loader, value->items[i].value, keys, &secrets[i]))
			return false;
		if (secrets[i].to.count == 0 && service->routes[ROUTE_READ].count)
			return loader_fail(loader, name,
			                   "the secret %s needs \"to\": the hosts that may receive it",
			                   secrets[i].name);
	}
	service->secrets = secrets;
	service->secret_count = value->count;
	return true;
}

static bool read_offer_files(struct loader *loader, const struct node *value, void *into)
{
	return loader_words(loader, value, &((struct service_spec *)into)->offer.files);
}

static bool read_offer_secrets(struct loader *loader, const struct node *value, void *into)
{
	struct service_spec *service = into;

	if (!loader_words(loader, value, &service->offer.secrets))
		return false;
	for (const char **name = service->offer.secrets.words; *name; name++)
		if (!service_find_secret(service, *name))
			return loader_fail(loader, value, "%.100s is not one of this service's secrets", *name);
	return true;
}

static bool read_offer(struct loader *loader, const struct node *value, void *into)
{
	static const struct key keys[] = {
		{"files", read_offer_files},
		{"secrets", read_offer_secrets},
		{0},
	};

	return loader_keys(loader, value, keys, into);
}

static bool read_service_bindings(struct loader *loader, const struct node *root,
                                  struct service_spec *service)
{
	return bindings_read(loader, root, BINDING_OF_SERVICE, service, NULL, &service->bindings) &&
	       bindings_read(loader, root, BINDING_OF_WRITE_SERVICE, service, NULL,
	                     &service->write_bindings);
}

static bool read_root(struct loader *loader, const struct node *root, struct service_spec *service)
{
	static const struct key keys[] = {
		{"version", read_version},
		{"summary", read_summary},
		{"model", read_model},
		{"read", read_own},
		{"downloads", read_own},
		{"anonymous", read_own},
		{"write", read_own},
		{"write_only", read_own},
		{"except", read_own},
		{"logins", read_own},
		{"captures", read_own_captures},
		SANDBOX_INSPECTORS(BINDINGS_KEY) /* git, graphql and so on */
		{"prompts", read_bindings_later},
		{"model_hosts", read_model_hosts},
		{"user_data", read_user_data}, /* first, so that its paths win over those of `fetches` */
		{"fetches", read_fetches},
		{"meter", read_meter},
		{"mirror", read_mirror},
		{"secrets", read_variables},
		{"offer", read_offer}, /* after the secrets that it names */
		{0},
	};
	const struct node *version = node_get(root, "version");

	service->summary = "";
	if ((version && !read_version(loader, version, NULL)) ||
	    !loader_keys(loader, root, keys, service) || !read_service_bindings(loader, root, service))
		return false;
	return service->routes[ROUTE_READ].count || service->mirror.is_possible ||
	       loader_fail(loader, root, "a service needs \"read\": the rules that its name allows");
}

bool service_read(struct loader *loader, struct slice text, struct service_spec *service)
{
	struct slice outer_path = loader->path;
	const char *outer_key = loader->key;

	loader->path = slice_of(service->path ? service->path : service->name);
	loader->key = "a service";

	const struct node *root =
		document_parse(text, loader->path.data, &loader->scratch, loader->error);
	bool is_read = root && read_root(loader, root, service);
	loader->path = outer_path;
	loader->key = outer_key;
	return is_read;
}
