#include "policy/file/secret/defaults.h"

#include "policy/file/secret/sources.h"

#include <stdlib.h>

/* Where the sandboxes that hold a secret send it. */
struct audience {
	bool has_own_hosts; /* of the secret's service */
	const char *mirror;
	bool is_mixed;
};

static void add_use(struct audience *audience, const struct secret_spec *secret,
                    const struct service_use *use)
{
	const char *mirror = use->mirror_count ? use->mirrors[0].url : NULL;

	audience->is_mixed |= use->service != secret->service ||
	                      (mirror && audience->mirror && strcmp(mirror, audience->mirror) != 0);
	if (mirror)
		audience->mirror = mirror;
	else
		audience->has_own_hosts = true;
}

/* A sandbox that uses no service for a secret sends it to the usual hosts. */
static void add_sandbox(struct audience *audiences, const struct sandbox *sandbox)
{
	for (size_t i = 0; i < sandbox->secret_count; i++) {
		const struct secret_spec *secret = sandbox->secrets[i];
		bool is_used = false;

		for (size_t j = 0; secret->service && j < sandbox->use_count; j++) {
			if (service_find_secret(sandbox->uses[j]->service, secret->name)) {
				add_use(&audiences[secret->index], secret, sandbox->uses[j]);
				is_used = true;
			}
		}
		audiences[secret->index].has_own_hosts |= !is_used;
	}
}

static const struct login *login_of(const struct secret_spec *secret)
{
	return &service_find_secret(secret->service, secret->name)->login;
}

static bool takes_login(const struct secret_spec *secret, const struct audience *audience)
{
	return secret->service && !secret->has_own_from && !secret->has_own_to && !audience->is_mixed &&
	       audience->has_own_hosts != (audience->mirror != NULL) && !getenv(secret->name);
}

static bool find_logins(struct loader *loader, enum finding_kind kind, struct buffer *findings)
{
	const struct policy *policy = loader->policy;
	struct audience *audiences = ARENA_NEW(&loader->scratch, struct audience, policy->secret_count);

	(void)kind;
	for (size_t i = 0; i < policy->sandbox_count; i++)
		if (!policy->private_sandbox || policy->private_sandbox->index == i)
			add_sandbox(audiences, &policy->sandboxes[i]);
	for (size_t i = 0; i < policy->secret_count; i++) {
		const struct secret_spec *secret = &policy->secrets[i];
		if (takes_login(secret, &audiences[i]))
			find_login(findings, secret->name, login_of(secret), audiences[i].mirror);
	}
	return true;
}

static struct source_spec make_source(struct loader *loader, const struct login_source *login,
                                      const char *place, struct slice key)
{
	if (login->kind == LOGIN_FROM_FILE)
		return (struct source_spec){.kind = SOURCE_FILE, .name = place, .pointer = login->pointer};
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
