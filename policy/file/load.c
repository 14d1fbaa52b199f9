#include "policy/file/load.h"

#include "base/codec/encoding.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "policy/file/audit.h"
#include "policy/file/include.h"
#include "policy/file/listeners.h"
#include "policy/file/overlay.h"
#include "policy/file/project.h"
#include "policy/file/sandbox/sandboxes.h"
#include "policy/file/secret/defaults.h"
#include "policy/file/secret/secrets.h"
#include "policy/file/secret/sources.h"
#include "policy/file/service/catalogue.h"
#include "policy/file/upstream.h"

#include <openssl/evp.h>

static bool read_state(struct loader *loader, const struct node *value, void *into)
{
	struct policy *policy = into;

	return loader_expect_text(loader, value) &&
	       loader_path(loader, value, value->text, &policy->state);
}

static bool read_workers(struct loader *loader, const struct node *value, void *into)
{
	struct policy *policy = into;
	uint64_t count;

	if (!loader_number(loader, value, 1, POLICY_WORKERS_MAX, &count))
		return false;
	policy->workers = (unsigned)count;
	return true;
}

static bool read_head(struct loader *loader, const struct node *value, void *into)
{
	return loader_duration(loader, value, &((struct timeouts *)into)->head);
}

static bool read_origin(struct loader *loader, const struct node *value, void *into)
{
	return loader_duration(loader, value, &((struct timeouts *)into)->origin);
}

static bool read_idle(struct loader *loader, const struct node *value, void *into)
{
	return loader_duration(loader, value, &((struct timeouts *)into)->idle);
}

static bool read_ask(struct loader *loader, const struct node *value, void *into)
{
	return loader_duration(loader, value, &((struct timeouts *)into)->ask);
}

static bool read_timeouts(struct loader *loader, const struct node *value, void *into)
{
	static const struct key keys[] = {
		{"head", read_head}, {"origin", read_origin}, {"idle", read_idle}, {"ask", read_ask}, {0},
	};

	return loader_keys(loader, value, keys, &((struct policy *)into)->timeouts);
}

static bool read_on_ask(struct loader *loader, const struct node *value, void *into)
{
	return sources_read_command(loader, value, "[./notify, --urgent]",
	                            &((struct policy *)into)->on_ask);
}

static bool read_decider_command(struct loader *loader, const struct node *value, void *into)
{
	return sources_read_command(loader, value, "[./decide]",
	                            &((struct decider_spec *)into)->command);
}

static bool read_decider_timeout(struct loader *loader, const struct node *value, void *into)
{
	return loader_duration(loader, value, &((struct decider_spec *)into)->timeout);
}

static bool read_decider(struct loader *loader, const struct node *value, void *into)
{
	static const struct key keys[] = {
		{"command", read_decider_command},
		{"timeout", read_decider_timeout},
		{0},
	};
	struct decider_spec *decider = &((struct policy *)into)->decider;

	decider->timeout = 5 * SECOND;
	return loader_keys(loader, value, keys, decider) &&
	       (node_get(value, "command") ||
	        loader_fail(loader, value, "decider needs a command, as in {command: [./decide]}"));
}

static bool read_shared_listeners(struct loader *loader, const struct node *value, void *into)
{
	(void)into;
	return read_listeners(loader, value, NULL);
}

/* This only checks the value. read_file() opens the catalogue before it reads any key. */
static bool read_services(struct loader *loader, const struct node *value, void *into)
{
	(void)into;
	return loader_expect_text(loader, value);
}

/* Tools and sandboxes name each other, so read_sandboxes() reads the value. */
static bool read_tools(struct loader *loader, const struct node *value, void *into)
{
	(void)into;
	loader->tools = value;
	return true;
}

/* include_join() has read it, before any other key. */
static bool read_include(struct loader *loader, const struct node *value, void *into)
{
	(void)loader;
	(void)value;
	(void)into;
	return true;
}

/*
 * Restricts a policy that has an overlay to its one sandbox. `listener_addresses` stays, so that
 * the listeners of a daemon that serves the same file are never dialled.
 */
static void make_private(struct loader *loader)
{
	struct policy *policy = loader->policy;
	const struct sandbox *sandbox = policy->private_sandbox;

	if (!sandbox)
		return;
	policy->workers = 1;
	policy->listener_count = 0;
	for (size_t i = 0; i < policy->secret_count; i++) {
		struct secret_spec *secret = table_get(&loader->secrets, slice_of(policy->secrets[i].name));
		secret->withheld = true;
		for (size_t j = 0; j < sandbox->secret_count; j++)
			secret->withheld &= sandbox->secrets[j]->index != i;
	}
}

static bool read_file(struct loader *loader, const struct node *root)
{
	static const struct key keys[] = {
		{"version", read_version},
		{"include", read_include},
		{"state", read_state},
		{"workers", read_workers},
		{"timeouts", read_timeouts},
		{"on_ask", read_on_ask},
		{"decider", read_decider},
		{"audit", read_audit},
		{"listen", read_shared_listeners},
		{"upstream", read_upstream},
		{"services", read_services},
		{"secrets", read_secrets},
		{"tools", read_tools},
		{"sandboxes", read_sandboxes}, /* after the secrets that they name */
		{0},
	};
	const struct node *version = node_get(root, "version");

	/* Check the version first, or a newer file would be reported for an unknown key instead. */
	if (version && !read_version(loader, version, NULL))
		return false;
	loader->policy->timeouts = (struct timeouts){30 * SECOND, 15 * MINUTE, HOUR, 2 * MINUTE};
	root = include_join(loader, root);
	if (!root || !project_open(loader))
		return false;
	secrets_begin(loader, root);
	if (!catalogue_open(loader, node_get(root, "services")) ||
	    !loader_keys(loader, root, keys, loader->policy))
		return false;
	if (!node_get(root, "sandboxes"))
		return loader_fail(loader, root,
		                   "the key \"sandboxes\" is missing; for none, write \"sandboxes: {}\"");
	if (loader->has_failed) {
		loader->is_reported = true;
		return false;
	}
	finish_listeners(loader);
	make_private(loader);
	return catalogue_gather_meters(loader);
}

/* If hashing fails, the digest stays empty. Every other use of OpenSSL would then fail too. */
static void set_digest(const struct loader *loader)
{
	struct policy *policy = loader->policy;
	const struct policy_input *input = loader->input;
	SCOPED(buffer_release) struct buffer whole = buffer_growing(SIZE_MAX / 2);
	unsigned char digest[EVP_MAX_MD_SIZE];
	struct buffer name = buffer_fixed(policy->digest, sizeof policy->digest - 1);

	buffer_add(&whole, input->text);
	buffer_add(&whole, input->overlay);
	buffer_add(&whole, input->findings);
	buffer_add(&whole, buffer_slice(&loader->builtins_read));
	if (EVP_Digest(whole.data, buffer_length(&whole), digest, NULL, EVP_sha256(), NULL))
		hex_encode(&name, slice_make(digest, name.limit / 2));
}

static struct loader loader_for(struct policy_input *input, struct error *error)
{
	struct policy *policy = NEW(struct policy);

	return (struct loader){
		.policy = policy,
		.kept = &policy->store.arena,
		.path = input->path,
		.input = input,
		.error = error,
		.key = "the file",
		.listeners = buffer_growing(SIZE_MAX / 2),
		.builtins_read = buffer_growing(SIZE_MAX / 2),
	};
}

static void loader_release(struct loader *loader)
{
	policy_free(loader->policy);
	arena_release(&loader->scratch);
	buffer_release(&loader->listeners);
	table_release(&loader->secrets);
	table_release(&loader->rule_sets);
	table_release(&loader->ports);
	table_release(&loader->checked_sets);
	table_release(&loader->rule_indexes);
	buffer_release(&loader->builtins_read);
	table_release(&loader->uses);
	table_release(&loader->bound_secrets);
}

static const struct node *parse(struct loader *loader, struct slice text)
{
	if (text.length <= POLICY_FILE_MAX)
		return document_parse(text, loader->path.data, &loader->scratch, loader->error);
	error_write(loader->error, "the file is larger than the limit of %d bytes", POLICY_FILE_MAX);
	loader_write_place(loader, &(struct node){.line = 1});
	return NULL;
}

static struct policy *load(struct loader *loader)
{
	const struct node *root = parse(loader, loader->input->text);

	if (!root || !read_file(loader, root) || !defaults_apply(loader))
		return NULL;
	finish_sources(loader);
	set_digest(loader);
	return STEAL(loader->policy);
}

struct policy *policy_load(struct policy_input *input, struct error *error)
{
	SCOPED(loader_release) struct loader loader = loader_for(input, error);

	return load(&loader);
}

struct policy *policy_check(struct policy_input *input, error_callback *report, void *context)
{
	struct error error;
	SCOPED(loader_release) struct loader loader = loader_for(input, &error);

	loader.report = report;
	loader.report_context = context;

	struct policy *policy = load(&loader);
	if (!policy && !loader.is_reported)
		report(&error, context);
	return policy;
}

struct policy *policy_load_catalogue(struct policy_input *input, struct error *error)
{
	SCOPED(loader_release) struct loader loader = loader_for(input, error);
	const struct node *root = parse(&loader, input->text);

	if (!root || !loader_expect_map(&loader, root) ||
	    !catalogue_open(&loader, node_get(root, "services")) || !catalogue_list(&loader))
		return NULL;
	return STEAL(loader.policy);
}

bool policy_load_state(struct policy_input *input, char **state, struct error *error)
{
	SCOPED(loader_release) struct loader loader = loader_for(input, error);
	const struct node *root = parse(&loader, input->text);

	*state = NULL;
	if (!root || !loader_expect_map(&loader, root))
		return false;

	const struct node *value = node_get(root, "state");
	loader.key = "state";
	if (value && !read_state(&loader, value, loader.policy))
		return false;
	if (value)
		*state = slice_duplicate(slice_of(loader.policy->state));
	return true;
}
