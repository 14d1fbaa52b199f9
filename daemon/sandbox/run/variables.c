#include "daemon/sandbox/run/variables.h"

#include "certs/java.h"
#include "certs/nss.h"
#include "daemon/sandbox/probe/exposure.h"

enum meaning {
	MEANS_PROXY,
	MEANS_LOCAL_HOSTS,
	MEANS_YES,
	MEANS_PROXY_LOGIN,
	MEANS_BUNDLE,
	MEANS_JAVA_OPTIONS,
	MEANS_NSS_FOLDER,
	MEANS_WGETRC,
	MEANS_DIGESTS,
	MEANING_COUNT
};

/* policy/file/secret/secrets.c keeps secrets from taking these names. */
static const struct {
	const char *name;
	enum meaning meaning;
} client_variables[] = {
	{"HTTP_PROXY", MEANS_PROXY},
	{"HTTPS_PROXY", MEANS_PROXY},
	{"http_proxy", MEANS_PROXY},
	{"https_proxy", MEANS_PROXY},
	{"YARN_HTTP_PROXY", MEANS_PROXY},
	{"YARN_HTTPS_PROXY", MEANS_PROXY},
	{"NO_PROXY", MEANS_LOCAL_HOSTS},
	{"no_proxy", MEANS_LOCAL_HOSTS},
	{"NODE_USE_ENV_PROXY", MEANS_YES},
	{"GIT_HTTP_PROXY_AUTHMETHOD", MEANS_PROXY_LOGIN},
	{"SSL_CERT_FILE", MEANS_BUNDLE},
	{"CURL_CA_BUNDLE", MEANS_BUNDLE},
	{"GIT_SSL_CAINFO", MEANS_BUNDLE},
	{"NODE_EXTRA_CA_CERTS", MEANS_BUNDLE},
	{"REQUESTS_CA_BUNDLE", MEANS_BUNDLE},
	{"PIP_CERT", MEANS_BUNDLE},
	{"CODEX_CA_CERTIFICATE", MEANS_BUNDLE},
	{"CARGO_HTTP_CAINFO", MEANS_BUNDLE},
	{"AWS_CA_BUNDLE", MEANS_BUNDLE},
	{"MAMBA_SSL_VERIFY", MEANS_BUNDLE},
	{"GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", MEANS_BUNDLE},
	{"JAVA_TOOL_OPTIONS", MEANS_JAVA_OPTIONS},
	{"KEYMOAT_PKI", MEANS_NSS_FOLDER},
	{"SYSTEM_WGETRC", MEANS_WGETRC},
	{EXPOSURE_DIGESTS_VARIABLE, MEANS_DIGESTS},
};

/* A NULL owner finds a shared listener. */
static const struct listener_spec *find_listener(const struct policy *policy,
                                                 const struct sandbox *owner, bool tcp_only)
{
	const struct dynamic_sandbox *dynamic = owner ? owner->dynamic : NULL;
	const struct listener_spec *listeners = dynamic ? dynamic->listeners : policy->listeners;
	size_t count = dynamic ? dynamic->spec.listen.count : policy->listener_count;

	for (size_t i = 0; i < count; i++) {
		const struct listener_spec *listener = &listeners[i];

		if (listener->kind == LISTENER_PROXY && listener->owner == owner &&
		    !(tcp_only && listener->unix_path))
			return listener;
	}
	return NULL;
}

bool proxy_settings_parse(struct proxy_settings *settings, const char *address, struct error *error)
{
	struct slice authority = slice_of(address);

	if (slice_take_prefix(&authority, SLICE("http://")) && slice_ends_with(authority, SLICE("/")))
		authority.length--;
	if (host_parse_authority(authority, &settings->proxy_host, &settings->proxy_port) &&
	    settings->proxy_port)
		return true;
	return error_set(error, "--proxy takes a host and a port, such as 10.0.2.2:3128, not \"%s\"",
	                 address);
}

/* A client cannot connect to a wildcard address, so loopback replaces one. */
static struct address reachable(const struct address *bound)
{
	static const struct address loopbacks[] = {
		[ADDRESS_V4] = {ADDRESS_V4, {127, 0, 0, 1}},
		[ADDRESS_V6] = {ADDRESS_V6, {[15] = 1}},
	};

	return address_is_unspecified(bound) ? loopbacks[address_unmap(bound).family] : *bound;
}

bool proxy_settings_find(struct proxy_settings *settings, const struct sandbox *sandbox,
                         const char *address, struct error *error)
{
	if (address) {
		settings->needs_token = !find_listener(sandbox->policy, sandbox, false);
		return proxy_settings_parse(settings, address, error);
	}

	const struct listener_spec *listener = find_listener(sandbox->policy, sandbox, true);
	if (!listener)
		listener = find_listener(sandbox->policy, NULL, true);
	if (!listener)
		return error_set(error,
		                 "sandbox %s has no TCP listener, of its own or shared: add one under "
		                 "`listen`, or say with --proxy HOST:PORT where it reaches keymoat",
		                 sandbox->name);

	struct address dialled = reachable(&listener->endpoint.address);
	host_from_address(&dialled, &settings->proxy_host);
	settings->proxy_port = listener->endpoint.port;
	settings->needs_token = !listener->owner;
	return true;
}

static const char *proxy_url(struct arena *arena, const struct sandbox *sandbox,
                             const struct sandbox_credentials *credentials,
                             const struct proxy_settings *settings)
{
	SCOPED(buffer_release) struct buffer url = buffer_growing(SIZE_MAX);

	buffer_add_text(&url, "http://");
	if (settings->needs_token) {
		buffer_format(&url, "%s:", sandbox->name);
		buffer_add(&url, secret_reveal(&credentials->token));
		buffer_add_byte(&url, '@');
	}
	host_format_authority(&url, &settings->proxy_host, settings->proxy_port);
	return arena_copy(arena, buffer_slice(&url)).data;
}

/* The bundle's path, with the extension that `store` has in the state folder. */
static const char *beside_bundle(struct arena *arena, const char *bundle, const char *store)
{
	const char *dot = strrchr(basename(bundle), '.');
	struct slice stem = dot ? slice_make(bundle, (size_t)(dot - bundle)) : slice_of(bundle);

	return arena_format(arena, "%.*s%s", SLICE_ARGS(stem), strrchr(store, '.'));
}

/* The JVM splits its options at white space outside quotes, and knows no escapes. */
static void add_java_word(struct buffer *out, const char *word)
{
	for (; *word; word++)
		if (*word == '"')
			buffer_add_text(out, "'\"'");
		else if (strchr("' \t\n\v\f\r", *word))
			buffer_format(out, "\"%c\"", *word);
		else
			buffer_add_byte(out, *word);
}

/* No token goes here: every JVM prints these options as it starts. */
static const char *java_options(struct arena *arena, const struct proxy_settings *settings)
{
	static const char *const schemes[] = {"http", "https"};
	SCOPED(buffer_release) struct buffer out = buffer_growing(SIZE_MAX);

	for (size_t i = 0; i < COUNT_OF(schemes); i++)
		buffer_format(&out, "-D%s.proxyHost=%s -D%s.proxyPort=%u ", schemes[i],
		              settings->proxy_host.text, schemes[i], settings->proxy_port);
	buffer_add_text(&out, "-Dhttp.nonProxyHosts=localhost|127.0.0.1|[::1] ");
	/* Without this, Maven 3.9 ignores the properties above. */
	buffer_add_text(&out, "-Daether.connector.http.useSystemProperties=true ");
	buffer_add_text(&out, "-Djavax.net.ssl.trustStore=");
	add_java_word(&out, beside_bundle(arena, settings->bundle_path, JAVA_STORE_FILE));
	return arena_copy(arena, buffer_slice(&out)).data;
}

/* Returns the value of EXPOSURE_DIGESTS_VARIABLE, or NULL if there is nothing to list. */
static const char *digests(struct arena *arena, const struct sandbox *sandbox,
                           const struct sandbox_credentials *credentials)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(SIZE_MAX);

	for (size_t i = 0; i < sandbox->secret_count; i++)
		if (sandbox->secrets[i]->shape)
			exposure_add_digest(&out, credentials->placeholders[i]);
	return buffer_length(&out) ? arena_copy(arena, buffer_slice(&out)).data : NULL;
}

/* Returns the variable's index, or `variables->count` if it is not set. */
static size_t find(const struct variables *variables, const char *name)
{
	size_t index = 0;

	while (index < variables->count && strcmp(variables->items[index].name, name) != 0)
		index++;
	return index;
}

static void add(struct variables *variables, const char *name, struct slice value)
{
	variables->items[variables->count++] =
		(struct variable){name, arena_copy(&variables->arena, value).data};
}

/* Of two values for one variable, the later wins. */
static void set(struct variables *variables, const char *name, struct slice value)
{
	size_t index = find(variables, name);

	if (index == variables->count)
		add(variables, name, value);
	else
		variables->items[index].value = arena_copy(&variables->arena, value).data;
}

static void add_client_variables(struct variables *variables, const struct sandbox *sandbox,
                                 const struct sandbox_credentials *credentials,
                                 const struct proxy_settings *settings)
{
	struct arena *arena = &variables->arena;
	const char *values[MEANING_COUNT] = {
		[MEANS_PROXY] = proxy_url(arena, sandbox, credentials, settings),
		/* No brackets round the IPv6 address: httpx cannot parse them. */
		[MEANS_LOCAL_HOSTS] = "localhost,127.0.0.1,::1",
		[MEANS_YES] = "1",
		/* Without this, git first tries each connection without the token. */
		[MEANS_PROXY_LOGIN] = settings->needs_token ? "basic" : NULL,
		[MEANS_BUNDLE] = settings->bundle_path,
		[MEANS_JAVA_OPTIONS] = java_options(arena, settings),
		[MEANS_NSS_FOLDER] = beside_bundle(arena, settings->bundle_path, NSS_FOLDER),
		[MEANS_WGETRC] = settings->wgetrc_path,
		[MEANS_DIGESTS] = digests(arena, sandbox, credentials),
	};

	for (size_t i = 0; i < COUNT_OF(client_variables); i++)
		if (values[client_variables[i].meaning])
			add(variables, client_variables[i].name, slice_of(values[client_variables[i].meaning]));
}

/* A sandbox has none of the user's settings, so its clients learn of a mirror here. */
static void add_mirror(struct variables *variables, const struct service_spec *service,
                       const struct mirror *mirror)
{
	bool is_main = slice_equal(slice_of(mirror->variable), slice_of(service->mirror.variable));
	size_t index = find(variables, mirror->variable);
	const char *value = mirror->url;

	/* Without the slash, `npm whoami` looks for the token of the folder above the registry. */
	if (service->mirror.from == MIRROR_FROM_NPM)
		value = arena_format(&variables->arena, "%s/", value);
	/* conda's variable is a list of channels. */
	if (service->mirror.from == MIRROR_FROM_CONDA && is_main && index < variables->count)
		value = arena_format(&variables->arena, "%s,%s", variables->items[index].value, value);
	set(variables, mirror->variable, slice_of(value));
	for (size_t i = 1; is_main && i < service->mirror.variables.count; i++)
		set(variables, service->mirror.variables.items[i], slice_of(value));
}

/*
 * Returns the other variables in which clients look for a secret. A secret with its own `to` gets
 * none: those clients send it to the service's hosts, which that `to` may exclude.
 */
static struct variable_names aliases_of(const struct secret_spec *secret)
{
	return secret->service && !secret->has_own_to && !secret->is_file_only
	           ? service_find_secret(secret->service, secret->name)->aliases
	           : (struct variable_names){0};
}

static void add_secrets(struct variables *variables, const struct sandbox *sandbox,
                        const struct sandbox_credentials *credentials)
{
	for (size_t i = 0; i < sandbox->secret_count; i++)
		if (!sandbox->secrets[i]->is_file_only)
			add(variables, sandbox->secrets[i]->name, credentials->placeholders[i]);
	for (size_t i = 0; i < sandbox->secret_count; i++) {
		struct variable_names names = aliases_of(sandbox->secrets[i]);
		for (size_t j = 0; j < names.count; j++)
			if (find(variables, names.items[j]) == variables->count)
				add(variables, names.items[j], credentials->placeholders[i]);
	}
}

void variables_build(struct variables *variables, const struct sandbox *sandbox,
                     const struct sandbox_credentials *credentials,
                     const struct proxy_settings *settings)
{
	size_t most = COUNT_OF(client_variables);

	for (size_t i = 0; i < sandbox->use_count; i++)
		most += sandbox->uses[i]->mirror_count + sandbox->uses[i]->service->mirror.variables.count;
	for (size_t i = 0; i < sandbox->secret_count; i++)
		most += 1 + aliases_of(sandbox->secrets[i]).count;
	variables->items = ARENA_NEW(&variables->arena, struct variable, most);
	add_client_variables(variables, sandbox, credentials, settings);
	for (size_t i = 0; i < sandbox->use_count; i++)
		for (size_t j = 0; j < sandbox->uses[i]->mirror_count; j++)
			if (sandbox->uses[i]->mirrors[j].variable)
				add_mirror(variables, sandbox->uses[i]->service, &sandbox->uses[i]->mirrors[j]);
	add_secrets(variables, sandbox, credentials);
}

void variables_release(struct variables *variables)
{
	arena_release(&variables->arena);
	*variables = (struct variables){0};
}
