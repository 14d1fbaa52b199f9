#include "policy/file/secret/defaults.h"

#include "policy/file/secret/sources.h"

#include <stdlib.h>

/* Where the sandboxes that hold a secret send it. */
struct destinations {
	bool has_own_hosts; /* it goes to its service's own hosts */
	const char *mirror;
	/* It goes to another service, or to more than one mirror. */
	bool is_mixed;
};

static void add_use(struct destinations *destinations, const struct secret_spec *secret,
                    const struct service_use *use)
{
	const char *mirror = use->mirror_count ? use->mirrors[0].url : NULL;

	destinations->is_mixed |=
		use->service != secret->service ||
		(mirror && destinations->mirror && strcmp(mirror, destinations->mirror) != 0);
	if (mirror)
		destinations->mirror = mirror;
	else
		destinations->has_own_hosts = true;
}

/*
 * If a sandbox uses no service that defines a secret, the secret goes to its service's own hosts.
 */
static void add_sandbox(struct destinations *by_secret, const struct sandbox *sandbox)
{
	for (size_t i = 0; i < sandbox->secret_count; i++) {
		const struct secret_spec *secret = sandbox->secrets[i];
		bool is_used = false;

		for (size_t j = 0; secret->service && j < sandbox->use_count; j++) {
			if (service_find_secret(sandbox->uses[j]->service, secret->name)) {
				add_use(&by_secret[secret->index], secret, sandbox->uses[j]);
				is_used = true;
			}
		}
		by_secret[secret->index].has_own_hosts |= !is_used;
	}
}

static const struct login *login_of(const struct secret_spec *secret)
{
	return &service_find_secret(secret->service, secret->name)->login;
}

static bool takes_login(const struct secret_spec *secret, const struct destinations *destinations)
{
	return secret->service && !secret->has_own_from && !secret->has_own_to &&
	       !destinations->is_mixed &&
	       destinations->has_own_hosts != (destinations->mirror != NULL) && !getenv(secret->name);
}

static bool find_logins(struct loader *loader, enum finding_kind kind, struct buffer *findings)
{
	const struct policy *policy = loader->policy;
	struct destinations *by_secret =
		ARENA_NEW(&loader->scratch, struct destinations, policy->secret_count);

	(void)kind;
	for (size_t i = 0; i < policy->sandbox_count; i++)
		if (!policy->private_sandbox || policy->private_sandbox->index == i)
			add_sandbox(by_secret, &policy->sandboxes[i]);
	for (size_t i = 0; i < policy->secret_count; i++) {
		const struct secret_spec *secret = &policy->secrets[i];
		if (takes_login(secret, &by_secret[i]))
			find_login(findings, secret->name, login_of(secret), by_secret[i].mirror);
	}
	return true;
}

static struct source_spec make_source(struct loader *loader, const struct login_source *login,
                                      const char *place, struct slice key)
{
	if (login->kind == LOGIN_FROM_FILE)
		return (struct source_spec){
			.kind = SOURCE_FILE,
			.name = place,
			.pointer = login->pointer,
			.expiry_pointer = login->expiry,
		};
	if (login->kind == LOGIN_FROM_NPM && key.length == 0)
		return (struct source_spec){.kind = SOURCE_ENV, .name = place};
	if (login->kind == LOGIN_FROM_NPM)
		return (struct source_spec){
			.kind = SOURCE_FILE,
			.name = place,
			.pointer = arena_copy(loader->kept, key).data,
			.is_npmrc = true,
		};

	size_t count = login->command.count;
	struct word_list command = {ARENA_NEW(loader->kept, const char *, count + 1), count};
	for (size_t i = 0; i < count; i++)
		command.words[i] = i ? login->command.words[i] : place;
	return sources_make_command(loader, command, login->pointer);
}

bool defaults_apply(struct loader *loader)
{
	struct slice findings;

	if (!loader_findings(loader, FINDING_LOGIN, find_logins, &findings))
		return false;
	for (struct finding found; finding_next(&findings, FINDING_LOGIN, &found);) {
		struct secret_spec *secret = table_get(&loader->secrets, found.name);
		struct reader value = reader_of(found.value);
		size_t index = reader_number(&value, 1);

		if (!secret || !secret->service || index >= login_of(secret)->source_count)
			return error_set(loader->error, "a login was found for another catalogue than this");
		secret->is_login = true;
		secret->from = make_source(loader, &login_of(secret)->sources[index],
		                           arena_copy(loader->kept, found.place).data, value.rest);
	}
	return true;
}
