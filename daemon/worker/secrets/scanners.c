#include "daemon/worker/secrets/scanners.h"

#include "base/memory.h"
#include "base/reader.h"
#include "broker/capture/capture.h"
#include "policy/decide/address_guard.h"
#include "policy/secrets/aws.h"

enum {
	HOSTS_MAX = 16384,
	VALUES_OF_ONE = 1 + COUNT_OF(((struct history *)0)->values)
};

struct choice {
	struct scanner *scanner; /* NULL for a host with no secret */
	struct slice chosen;     /* a bool for each secret */
};

void scanners_forget(struct scanners *scanners)
{
	struct choice *choice;
	struct leak_values *values;

	TABLE_EACH (values, &scanners->leak_values)
		leak_values_drop(values);
	table_release(&scanners->leak_values);
	TABLE_EACH (choice, &scanners->by_secrets)
		scanner_drop(choice->scanner);
	table_release(&scanners->by_host);
	table_release(&scanners->by_secrets);
	arena_release(&scanners->arena);
}

static struct scanner *make_scanner(const struct snapshot *snapshot, struct slice chosen,
                                    const struct secret_set *captured)
{
	SCOPED(memory_release)
	struct slice *values =
		memory_new(chosen.length * VALUES_OF_ONE + captured->count, sizeof *values);
	size_t count = 0;

	for (size_t i = 0; i < chosen.length; i++) {
		if (!chosen.data[i])
			continue;
		values[count++] = secret_reveal(&snapshot->values[i]);
		for (size_t j = 0; j < VALUES_OF_ONE - 1; j++)
			values[count++] = secret_reveal(&snapshot->histories[i].values[j]);
	}
	for (size_t i = 0; i < captured->count; i++)
		values[count++] = capture_without_scheme(secret_reveal(captured->items[i].value));
	return count ? scanner_new(values, count) : NULL;
}

static struct choice *choose(struct scanners *scanners, const struct snapshot *snapshot,
                             const struct host *host, const struct secret_set *secret_set,
                             bool from_parent)
{
	const struct policy *policy = snapshot->policy;
	SCOPED(memory_release) bool *chosen = memory_new(policy->source_count, sizeof *chosen);
	struct slice key = slice_make(chosen, policy->source_count);

	for (size_t i = 0; i < policy->secret_count; i++)
		chosen[i] = policy_secret_names_host(&policy->secrets[i], host);
	/* A sandbox's own copy of a secret may name a mirror. */
	for (size_t i = 0; i < secret_set->count; i++)
		chosen[secret_set->items[i].spec->index] |=
			policy_secret_names_host(secret_set->items[i].spec, host);
	/* A parent proxy's error page may quote the request, including the proxy's password. */
	if (from_parent)
		chosen[policy->upstream.proxy_auth->index] = true;

	struct choice *choice = table_get(&scanners->by_secrets, key);
	if (!choice) {
		choice = ARENA_NEW(&scanners->arena, struct choice, 1);
		choice->scanner = make_scanner(snapshot, key, &(struct secret_set){0});
		choice->chosen = arena_copy(&scanners->arena, key);
		table_put(&scanners->by_secrets, choice->chosen, choice);
	}
	return choice;
}

static struct choice *find_choice(struct scanners *scanners, const struct snapshot *snapshot,
                                  const struct permit *permit, const struct secret_set *secret_set)
{
	const struct host *host = &permit->target->origin.host;
	bool from_parent = snapshot->policy->upstream.proxy_auth &&
	                   permit->target->origin.scheme == SCHEME_HTTP && permit_parent(permit);
	char storage[sizeof(size_t) + sizeof(uint64_t) + 1 + sizeof host->text];
	struct buffer key = buffer_fixed(storage, sizeof storage);

	buffer_add(&key, KEY_OF(permit->sandbox->index));
	/* The index of a removed sandbox is used again. */
	buffer_add(&key, KEY_OF(permit->sandbox->generation));
	buffer_add_number(&key, from_parent, 1);
	buffer_add(&key, host_slice(host));

	struct choice *choice = table_get(&scanners->by_host, buffer_slice(&key));
	if (choice)
		return choice;
	if (scanners->by_host.count == HOSTS_MAX)
		scanners_forget(scanners);
	choice = choose(scanners, snapshot, host, secret_set, from_parent);
	table_put(&scanners->by_host, arena_copy(&scanners->arena, buffer_slice(&key)), choice);
	return choice;
}

struct scanner *scanners_take(struct scanners *scanners, const struct snapshot *snapshot,
                              const struct permit *permit, const struct secret_set *secret_set,
                              const struct secret_set *captured)
{
	const struct choice *choice = find_choice(scanners, snapshot, permit, secret_set);

	return captured->count ? make_scanner(snapshot, choice->chosen, captured)
	                       : scanner_retain(choice->scanner);
}

static struct leak_values *make_leak_values(const struct snapshot *snapshot,
                                            const struct sandbox *sandbox)
{
	SCOPED(buffer_release) struct buffer items = buffer_growing(SIZE_MAX / 2);
	struct reader hidden = reader_of(secret_reveal(&snapshot->hidden));
	struct named_value item;

	for (size_t i = 0; i < sandbox->secret_count; i++) {
		const struct secret_spec *secret = sandbox->secrets[i];

		item.name = slice_of(secret->name);
		item.value = secret_reveal(&snapshot->values[secret->index]);
		if (aws_part_of(secret->name) != AWS_SECRET_KEY) /* a worker has only a hash of that */
			buffer_add(&items, KEY_OF(item));
	}
	while (hidden.rest.length && !hidden.failed) {
		item.name = reader_counted(&hidden, 4);
		item.value = reader_counted(&hidden, 4);
		buffer_add(&items, KEY_OF(item));
	}
	return leak_values_new((const void *)items.data, buffer_length(&items) / sizeof item);
}

/* Sandboxes that hold the same secrets share the values. */
struct leak_values *scanners_take_leak_values(struct scanners *scanners,
                                              const struct snapshot *snapshot,
                                              const struct sandbox *sandbox)
{
	SCOPED(buffer_release) struct buffer key = buffer_growing(SIZE_MAX / 2);

	if (sandbox->secret_count == 0 && snapshot->hidden.length == 0)
		return NULL;
	for (size_t i = 0; i < sandbox->secret_count; i++)
		buffer_add(&key, KEY_OF(sandbox->secrets[i]->index));

	struct leak_values *values = table_get(&scanners->leak_values, buffer_slice(&key));
	if (!values) {
		values = make_leak_values(snapshot, sandbox);
		table_put(&scanners->leak_values, arena_copy(&scanners->arena, buffer_slice(&key)), values);
	}
	return leak_values_retain(values);
}
