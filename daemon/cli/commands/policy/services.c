/* `keymoat services`: prints the catalogue of services, as text or JSON. */
#include "base/codec/encoding.h"
#include "base/json/writer.h"
#include "base/memory.h"
#include "base/text/spelling.h"
#include "daemon/cli/config.h"

static const char *const headings[] = {
	[ROUTE_READ] = "reads",
	[ROUTE_DOWNLOADS] = "downloads",
	[ROUTE_ANONYMOUS] = "reads, without its secrets",
	[ROUTE_WRITE] = "with -write, also",
	[ROUTE_WRITE_ONLY] = "without -write, leaves out",
	[ROUTE_EXCEPT] = "leaves out",
	[ROUTE_LOGINS] = "leaves out, and keeps its secrets from",
};

static void add_json_routes(struct buffer *out, const char *key, const struct routes *routes)
{
	jsonw_open(out, key, '[');
	for (size_t i = 0; i < routes->count; i++)
		jsonw_text(out, NULL, routes->items[i].text);
	jsonw_close(out, ']');
}

static void add_json_kinds(struct buffer *out, const struct routes *kinds)
{
	for (enum route_kind kind = 0; kind < ROUTE_KIND_COUNT; kind++)
		add_json_routes(out, route_kind_name(kind), &kinds[kind]);
}

static void add_json_captures(struct buffer *out, struct capture_specs captures)
{
	jsonw_open(out, "captures", '[');
	for (size_t i = 0; i < captures.count; i++) {
		jsonw_open(out, NULL, '{');
		jsonw_text(out, "name", captures.items[i].name);
		add_json_routes(out, "from", &captures.items[i].from);
		add_json_routes(out, "to", &captures.items[i].to);
		jsonw_close(out, '}');
	}
	jsonw_close(out, ']');
}

static void add_json_entries(struct buffer *out, const struct binding_set *set)
{
	jsonw_open(out, "entries", '[');
	for (size_t i = 0; set && i < set->count; i++)
		jsonw_text(out, NULL, set->bindings[i].rule->text);
	jsonw_close(out, ']');
}

static void add_json_login(struct buffer *out, const struct login *login)
{
	jsonw_open(out, "from", '[');
	for (size_t i = 0; i < login->source_count; i++)
		jsonw_text(out, NULL, login->sources[i].text);
	jsonw_close(out, ']');
	jsonw_open(out, "files", '[');
	for (size_t i = 0; i < login->file_count; i++) {
		jsonw_open(out, NULL, '{');
		jsonw_text(out, login->files[i].is_in_home ? "home" : "variable", login->files[i].name);
		jsonw_close(out, '}');
	}
	jsonw_close(out, ']');
	jsonw_open(out, "variables", '{');
	for (size_t i = 0; i < login->variable_count; i++)
		jsonw_text(out, login->variables[i].name, login->variables[i].value);
	jsonw_close(out, '}');
}

static void add_json_secret(struct buffer *out, const struct service_secret *secret)
{
	jsonw_open(out, NULL, '{');
	jsonw_text(out, "name", secret->name);
	add_json_routes(out, "to", &secret->to);
	jsonw_open(out, "in", '[');
	for (size_t i = 0; i < secret->places.count; i++) {
		SCOPED(buffer_release) struct buffer place = buffer_growing(out->limit);
		place_format(&place, &secret->places.items[i]);
		jsonw_string(out, NULL, buffer_slice(&place));
	}
	jsonw_close(out, ']');
	jsonw_text(out, "shape", secret->shape ? secret->shape->text.data : NULL);
	add_json_login(out, &secret->login);
	jsonw_close(out, '}');
}

static void add_json(struct buffer *out, const struct service_spec *service)
{
	SCOPED(buffer_release) struct buffer line = buffer_growing(SIZE_MAX / 2);

	jsonw_open(&line, NULL, '{');
	jsonw_text(&line, "name", service->name);
	jsonw_text(&line, "summary", service->summary);
	jsonw_text(&line, "file", service->path);
	jsonw_boolean(&line, "model", service->is_model);
	add_json_kinds(&line, service->routes);
	add_json_entries(&line, service->bindings);
	add_json_captures(&line, service->captures);
	if (service->mirror.is_possible) {
		jsonw_open(&line, "mirror", '{');
		jsonw_text(&line, "from", mirror_source_name(service->mirror.from));
		jsonw_boolean(&line, "http", service->mirror.has_http);
		jsonw_text(&line, "variable", service->mirror.variable);
		add_json_kinds(&line, service->mirror.routes);
		add_json_routes(&line, "prompts", &service->mirror.prompts);
		add_json_captures(&line, service->mirror.captures);
		jsonw_close(&line, '}');
	} else {
		jsonw_text(&line, "mirror", NULL);
	}
	jsonw_open(&line, "secrets", '[');
	for (size_t i = 0; i < service->secret_count; i++)
		add_json_secret(&line, &service->secrets[i]);
	jsonw_close(&line, ']');
	jsonw_close(&line, '}');
	buffer_format(out, "%s\n", buffer_text(&line));
}

static void add_line(struct buffer *out, const struct service_spec *service)
{
	buffer_format(out, "%-12s ", service->name);
	printable_encode(out, slice_of(service->summary));
	if (service->path) {
		buffer_add_text(out, " (");
		printable_encode(out, slice_of(service->path));
		buffer_add_byte(out, ')');
	}
	buffer_add_byte(out, '\n');
}

static void add_kinds(struct buffer *out, const struct routes *kinds)
{
	for (enum route_kind kind = 0; kind < ROUTE_KIND_COUNT; kind++) {
		if (kinds[kind].count)
			buffer_format(out, "  %s:\n", headings[kind]);
		for (size_t i = 0; i < kinds[kind].count; i++)
			buffer_format(out, "    %s\n", kinds[kind].items[i].text);
	}
}

static void add_entries(struct buffer *out, const struct binding_set *set)
{
	for (size_t i = 0; set && i < set->count; i++)
		buffer_format(out, "%s    %s\n", i ? "" : "  judges by what the request does:\n",
		              set->bindings[i].rule->text);
}

static void add_captures(struct buffer *out, struct capture_specs captures)
{
	for (const struct capture_spec *spec = captures.items; captures.count--; spec++) {
		buffer_format(out, "  captures %s:\n", spec->name);
		for (size_t i = 0; i < spec->from.count; i++)
			buffer_format(out, "    from %s\n", spec->from.items[i].text);
		for (size_t i = 0; i < spec->to.count; i++)
			buffer_format(out, "    to   %s\n", spec->to.items[i].text);
	}
}

static void add_login(struct buffer *out, const struct login *login)
{
	for (size_t i = 0; i < login->source_count; i++) {
		buffer_add_text(out, i ? ", " : "\n  if not set: ");
		printable_encode(out, slice_of(login->sources[i].text));
	}
	for (size_t i = 0; i < login->file_count; i++)
		buffer_format(out, "%s%s%s",
		              i ? ", " : "\n  files: ", login->files[i].is_in_home ? "~/" : "$",
		              login->files[i].name);
	for (size_t i = 0; i < login->variable_count; i++) {
		buffer_format(out, "%s%s=", i ? ", " : "\n  variables: ", login->variables[i].name);
		printable_encode(out, slice_of(login->variables[i].value));
	}
}

static void add_secret(struct buffer *out, const struct service_secret *secret)
{
	buffer_format(out, "\nSecret %s\n  to:   ", secret->name);
	for (size_t i = 0; i < secret->to.count; i++)
		buffer_format(out, "%s %s", i ? "," : "", secret->to.items[i].text);
	buffer_add_text(out, secret->to.count ? "\n  in:   " : " the mirror\n  in:   ");
	for (size_t i = 0; i < secret->places.count; i++) {
		buffer_add_text(out, i ? ", " : " ");
		place_format(out, &secret->places.items[i]);
	}
	if (secret->shape)
		buffer_format(out, "\n  shape: %s", secret->shape->text.data);
	add_login(out, &secret->login);
	buffer_add_byte(out, '\n');
}

static void add_page(struct buffer *out, const struct service_spec *service)
{
	const char *from = mirror_source_name(service->mirror.from);

	add_line(out, service);
	if (service->routes[ROUTE_READ].count)
		buffer_add_text(out, "\nOn its own hosts\n");
	add_kinds(out, service->routes);
	add_entries(out, service->bindings);
	add_captures(out, service->captures);
	if (from)
		buffer_format(out, "\nBelow each mirror in your %s settings, or as %s@HOST\n", from,
		              service->name);
	else if (service->mirror.address.hint)
		buffer_format(out, "\nAs %s@HOST: %s\n", service->name, service->mirror.address.hint);
	else if (service->mirror.is_possible)
		buffer_format(out, "\nBelow a mirror, as %s@HOST\n", service->name);
	add_kinds(out, service->mirror.routes);
	for (size_t i = 0; i < service->mirror.prompts.count; i++)
		buffer_format(out, "%s    prompts %s\n", i ? "" : "  judges by what the request does:\n",
		              service->mirror.prompts.items[i].text);
	add_captures(out, service->mirror.captures);
	for (size_t i = 0; i < service->secret_count; i++)
		add_secret(out, &service->secrets[i]);
}

static const struct service_spec *find(const struct policy *catalogue, struct slice name,
                                       struct error *error)
{
	service_take_write_suffix(&name);

	struct spelling spelling = {.typed = name};
	for (size_t i = 0; i < catalogue->service_count; i++) {
		if (slice_equal_caseless(name, slice_of(catalogue->services[i].name)))
			return &catalogue->services[i];
		spelling_offer(&spelling, catalogue->services[i].name);
	}
	spelling_write_error(error, "service", &spelling);
	return NULL;
}

static int run(const struct invocation *invocation)
{
	bool as_json = invocation_has(invocation, "json");
	struct error error;
	SCOPED(policy_release) struct policy *catalogue = config_load_catalogue(invocation, &error);
	SCOPED(buffer_release) struct buffer out = buffer_growing(SIZE_MAX / 2);

	if (!catalogue)
		return command_fail(STATUS_USAGE, &error);
	if (invocation->argument_count) {
		const struct service_spec *service =
			find(catalogue, slice_of(invocation->arguments[0]), &error);
		if (!service)
			return command_fail(STATUS_USAGE, &error);
		(as_json ? add_json : add_page)(&out, service);
	} else {
		for (size_t i = 0; i < catalogue->service_count; i++)
			(as_json ? add_json : add_line)(&out, &catalogue->services[i]);
	}
	command_print(buffer_slice(&out));
	return STATUS_DONE;
}

static const struct option_spec options[] = {
	{.name = "json", .help = "print each service as one JSON object"},
};

const struct command services_command = {
	.name = "services",
	.arguments = "[NAME]",
	.most_arguments = 1,
	.summary = "list the services that a sandbox can use, or show one",
	.description = "Lists the catalogue, with your own services. With a name, shows the rules and\n"
				   "secrets of that service. NAME only reads, and NAME-write adds push, publish\n"
				   "and upload.",
	.example = "keymoat services github",
	.options = options,
	.option_count = COUNT_OF(options),
	.run = run,
};
