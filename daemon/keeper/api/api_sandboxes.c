/* The routes that list, create, show and remove dynamic sandboxes. */
#include "base/hash.h"
#include "base/json/writer.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "daemon/keeper/api/api.h"
#include "daemon/sandbox/netns/netns_bind.h"
#include "daemon/sandbox/run/variables.h"
#include "daemon/state/sandbox_spec_json.h"

#include <stdlib.h>

enum {
	PAGE_MAX = 1000
};

/* The parameters of a request to create a sandbox. */
struct parameters {
	struct sandbox_spec spec;
	const char *proxy, *ca_path; /* as seen from inside the sandbox, or NULL */
	struct arena arena;
};

static void parameters_release(struct parameters *wanted)
{
	arena_release(&wanted->arena);
}

static bool owns_store(struct control_request *request)
{
	if (!request->services->sandbox_manager->owns_store)
		api_fail(request, 421, "wrong_daemon",
		         "this daemon makes no sandboxes: it is private or stopping, or another on its "
		         "state folder was first");
	return request->services->sandbox_manager->owns_store;
}

static void write_members(struct buffer *out, const struct dynamic_sandbox *dynamic)
{
	sandbox_spec_describe(out, &dynamic->spec);
	sandbox_spec_describe_times(out, &dynamic->spec);
}

static void write_variables(struct buffer *out, const struct api_services *services,
                            const struct sandbox *sandbox, const struct parameters *wanted)
{
	SCOPED(memory_release)
	char *bundle = memory_format("%s/" STATE_BUNDLE_FILE, services->runtime->state->path);
	SCOPED(memory_release) char *attached_proxy = memory_format("127.0.0.1:%d", NETNS_PROXY_PORT);
	SCOPED(variables_release) struct variables variables = {0};
	struct proxy_settings settings = {.bundle_path = wanted->ca_path ? wanted->ca_path : bundle};
	struct error ignored;

	/* A sandbox with no TCP listener reaches the proxy through an attachment. */
	if (!proxy_settings_find(&settings, sandbox, wanted->proxy, &ignored))
		(void)!proxy_settings_find(&settings, sandbox, attached_proxy, &ignored);
	variables_build(&variables, sandbox,
	                &services->runtime->snapshot->sandbox_credentials[sandbox->index], &settings);
	jsonw_open(out, "variables", '{');
	for (size_t i = 0; i < variables.count; i++)
		jsonw_text(out, variables.items[i].name, variables.items[i].value);
	jsonw_close(out, '}');
}

static void answer_in_full(struct control_request *request, const struct dynamic_sandbox *dynamic,
                           const struct parameters *wanted)
{
	SCOPED(buffer_release) struct buffer out = api_buffer();
	const struct sandbox_credentials *credentials =
		&request->services->runtime->snapshot->sandbox_credentials[dynamic->sandbox.index];

	jsonw_open(&out, NULL, '{');
	write_members(&out, dynamic);
	jsonw_string(&out, "token", secret_reveal(&credentials->token));
	write_variables(&out, request->services, &dynamic->sandbox, wanted);
	jsonw_close(&out, '}');
	api_answer_synced(request, &out);
}

static bool read_parameters(struct control_request *request, struct parameters *wanted)
{
	const char *name, *from, *parent = NULL, *lifetime = NULL;
	json_t *labels = NULL, *listen = NULL, *source = NULL;
	struct sandbox_spec *spec = &wanted->spec;
	int64_t duration = 0;
	struct error error;

	if (!api_unpack(request, "a sandbox", "{s:s, s:s, s?s, s?s, s?o, s?o, s?o, s?s, s?s}", "name",
	                &name, "from", &from, "parent", &parent, "for", &lifetime, "labels", &labels,
	                "listen", &listen, "source", &source, "proxy", &wanted->proxy, "ca_path",
	                &wanted->ca_path) ||
	    (lifetime && !api_read_duration(request, "for", lifetime, &duration)))
		return false;
	/* An empty name may be a script's unset variable, so it does not mean "no parent". */
	if (parent && !parent[0])
		return api_malformed(request, "`parent` is empty");
	spec->name = slice_of(name);
	spec->from = slice_of(from);
	spec->parent = slice_of(parent);
	spec->created = clock_wall();
	spec->expires = duration ? spec->created + duration : 0;
	random_fill(&spec->nonce, sizeof spec->nonce);
	if (!sandbox_spec_read_lists(spec, labels, listen, source, &wanted->arena, &error) ||
	    !sandbox_spec_check(spec, &error) ||
	    (wanted->proxy &&
	     !proxy_settings_parse(&(struct proxy_settings){0}, wanted->proxy, &error)))
		return api_malformed(request, "%s", error.text);
	return true;
}

static bool find_relatives(const struct policy *policy, struct sandbox_spec *spec,
                           struct error *error)
{
	const struct sandbox *from = policy_find_sandbox(policy, spec->from, error), *parent = NULL;

	if (!from ||
	    (spec->parent.length && !(parent = policy_find_sandbox(policy, spec->parent, error))))
		return false;
	spec->parent_nonce = sandbox_nonce(parent);
	if (from->parent && !(parent == from->parent || sandbox_descends_from(parent, from->parent)))
		return error_set(error, "%s is a child of %s, so one made from it must descend from %s too",
		                 from->name, from->parent->name, from->parent->name);
	if (from->dynamic)
		spec->from = from->dynamic->spec.from;
	return true;
}

void api_post_sandbox(struct control_request *request)
{
	SCOPED(parameters_release) struct parameters wanted = {0};
	const struct dynamic_sandbox *dynamic;
	struct error error;

	if (!owns_store(request) || !read_parameters(request, &wanted))
		return;
	if (!find_relatives(request->services->runtime->snapshot->policy, &wanted.spec, &error))
		api_fail(request, 422, "no_sandbox", "%s", error.text);
	else if ((dynamic = sandbox_manager_create(request->services->sandbox_manager, &wanted.spec,
	                                           request->user, &error)))
		answer_in_full(request, dynamic, &wanted);
	else
		api_fail(request, 409, "not_created", "%s", error.text);
}

/* A stopping daemon no longer owns the store, but still answers for its own sandboxes. */
static struct dynamic_sandbox *find_dynamic(struct control_request *request)
{
	const struct sandbox *sandbox =
		policy_sandbox(request->services->runtime->snapshot->policy, request->id);

	if (sandbox && sandbox->dynamic)
		return sandbox->dynamic;
	if (owns_store(request) && (sandbox = api_find_sandbox(request, request->id)))
		api_fail(request, 409, "in_file",
		         "sandbox %s is written at %s, and was not made at run time", sandbox->name,
		         sandbox->source);
	return NULL;
}

void api_get_sandbox(struct control_request *request)
{
	const struct dynamic_sandbox *dynamic = find_dynamic(request);

	if (dynamic)
		answer_in_full(request, dynamic, &(struct parameters){0});
}

void api_delete_sandbox(struct control_request *request)
{
	SCOPED(buffer_release) struct buffer out = api_buffer();
	struct dynamic_sandbox *dynamic = find_dynamic(request);
	struct error error;

	if (!dynamic)
		return;
	jsonw_open(&out, NULL, '{');
	write_members(&out, dynamic);
	jsonw_close(&out, '}');
	if (sandbox_manager_remove(request->services->sandbox_manager, dynamic, request->user, "asked",
	                           &error))
		api_answer_synced(request, &out);
	else
		api_fail(request, 500, "not_stored", "%s", error.text);
}

static int compare_names(const void *a, const void *b)
{
	const struct dynamic_sandbox *const *first = a, *const *second = b;

	return strcmp((*first)->sandbox.name, (*second)->sandbox.name);
}

void api_get_sandboxes(struct control_request *request)
{
	const struct list *all = &request->services->runtime->snapshot->policy->dynamic;
	SCOPED(buffer_release) struct buffer out = api_buffer();
	SCOPED(memory_release)
	const struct dynamic_sandbox **rows = memory_new(all->count, sizeof(struct dynamic_sandbox *));
	struct slice query = request->query;
	size_t count = 0;

	if (!owns_store(request))
		return;
	if (query.length && !slice_take_prefix(&query, SLICE("?after="))) {
		api_fail(request, 400, "malformed", "the only parameter is `after`");
		return;
	}
	SCOPED(memory_release) char *after = slice_duplicate(query);
	LIST_EACH (dynamic, struct dynamic_sandbox, link, all)
		if (strcmp(dynamic->sandbox.name, after) > 0)
			rows[count++] = dynamic;
	qsort(rows, count, sizeof(struct dynamic_sandbox *), compare_names);
	jsonw_open(&out, NULL, '{');
	jsonw_open(&out, "sandboxes", '[');
	for (size_t i = 0; i < size_min(count, PAGE_MAX); i++) {
		jsonw_open(&out, NULL, '{');
		write_members(&out, rows[i]);
		jsonw_close(&out, '}');
	}
	jsonw_close(&out, ']');
	jsonw_text(&out, "next", count > PAGE_MAX ? rows[PAGE_MAX - 1]->sandbox.name : NULL);
	jsonw_close(&out, '}');
	api_answer(request, &out);
}
