#include "daemon/ipc/snapshot.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/os/file.h"
#include "daemon/state/budget.h"
#include "policy/secrets/aws.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	SNAPSHOT_MAX = 1024 * 1024 * 1024
};

bool snapshot_load_policy(struct snapshot *snapshot, struct error *error)
{
	const struct policy *policy = snapshot->policy = policy_load(&snapshot->input, error);

	if (!policy)
		return false;
	snapshot->values = ARENA_NEW(&snapshot->arena, struct secret, policy->source_count);
	snapshot->histories = ARENA_NEW(&snapshot->arena, struct history, policy->source_count);
	snapshot->sandbox_credentials = memory_new(policy->sandbox_count + DYNAMIC_SANDBOXES_MAX,
	                                           sizeof(struct sandbox_credentials));
	for (size_t i = 0; i < policy->sandbox_count; i++)
		snapshot->sandbox_credentials[i].placeholders =
			ARENA_NEW(&snapshot->arena, struct slice, policy->sandboxes[i].secret_count);
	return true;
}

/* A value that has been here before moves to the front. */
static void remember(struct history *history, struct slice value)
{
	size_t last = 0;

	if (value.length == 0)
		return;
	while (last + 1 < COUNT_OF(history->values) &&
	       !slice_equal(secret_reveal(&history->values[last]), value))
		last++;
	secret_release(&history->values[last]);
	memmove(history->values + 1, history->values, last * sizeof *history->values);
	history->values[0] = (struct secret){0};
	secret_assign(&history->values[0], value);
}

void snapshot_set_value(struct snapshot *snapshot, size_t index, struct slice value)
{
	if (!slice_equal(secret_reveal(&snapshot->values[index]), value))
		remember(&snapshot->histories[index], secret_reveal(&snapshot->values[index]));
	secret_assign(&snapshot->values[index], value);
}

void snapshot_inherit(struct snapshot *snapshot, const struct snapshot *old)
{
	struct table by_name = {0};

	secret_assign(&snapshot->hidden, secret_reveal(&old->hidden));
	for (size_t i = 0; i < old->policy->source_count; i++)
		table_put(&by_name, slice_of(old->policy->sources[i]->name),
		          (void *)old->policy->sources[i]);
	for (size_t i = 0; i < snapshot->policy->source_count; i++) {
		const struct secret_spec *before =
			table_get(&by_name, slice_of(snapshot->policy->sources[i]->name));
		if (!before)
			continue;
		const struct history *history = &old->histories[before->index];
		struct slice value = secret_reveal(&old->values[before->index]);
		for (size_t j = COUNT_OF(history->values); j--;)
			remember(&snapshot->histories[i], secret_reveal(&history->values[j]));
		if (!slice_equal(value, secret_reveal(&snapshot->values[i])))
			remember(&snapshot->histories[i], value);
	}
	table_release(&by_name);
}

struct arena *snapshot_arena(struct snapshot *snapshot, const struct sandbox *sandbox)
{
	return sandbox->dynamic ? &sandbox->dynamic->arena : &snapshot->arena;
}

static void sandbox_credentials_release(struct sandbox_credentials *credentials)
{
	secret_release(&credentials->token);
	secret_release(&credentials->capture_key);
	*credentials = (struct sandbox_credentials){0};
}

void snapshot_remove(struct snapshot *snapshot, struct dynamic_sandbox *dynamic)
{
	sandbox_credentials_release(&snapshot->sandbox_credentials[dynamic->sandbox.index]);
	dynamic_sandbox_remove(snapshot->policy, dynamic);
}

void snapshot_free(struct snapshot *snapshot)
{
	if (!snapshot)
		return;
	for (size_t i = 0; snapshot->policy && i < snapshot->policy->source_count; i++) {
		secret_release(&snapshot->values[i]);
		for (size_t j = 0; j < COUNT_OF(snapshot->histories[i].values); j++)
			secret_release(&snapshot->histories[i].values[j]);
	}
	if (snapshot->policy)
		POLICY_EACH_SANDBOX (sandbox, snapshot->policy)
			sandbox_credentials_release(&snapshot->sandbox_credentials[sandbox->index]);
	secret_release(&snapshot->hidden);
	free(snapshot->sandbox_credentials);
	policy_free(snapshot->policy);
	policy_input_release(&snapshot->input);
	arena_release(&snapshot->arena);
	free(snapshot);
}

void snapshot_encode_value(struct buffer *out, const struct secret_spec *secret,
                           const struct secret *value, size_t width)
{
	char storage[sizeof "0123456789abcdef"];
	struct buffer stamp = buffer_fixed(storage, sizeof storage);
	struct slice bytes = secret_reveal(value);

	if (bytes.length && aws_part_of(secret->name) == AWS_SECRET_KEY) {
		buffer_format(&stamp, "%016" PRIx64, hash_bytes(bytes));
		bytes = buffer_slice(&stamp);
	}
	buffer_add_counted(out, bytes, width);
}

static void encode_sandbox_credentials(struct buffer *out, const struct snapshot *snapshot,
                                       const struct sandbox *sandbox)
{
	const struct sandbox_credentials *credentials = &snapshot->sandbox_credentials[sandbox->index];

	buffer_add_number(out, credentials->budget, 4);
	buffer_add_counted(out, secret_reveal(&credentials->token), 2);
	buffer_add_counted(out, secret_reveal(&credentials->capture_key), 2);
	for (size_t i = 0; i < sandbox->secret_count; i++)
		buffer_add_counted(out, credentials->placeholders[i], 2);
}

static void decode_sandbox_credentials(struct snapshot *snapshot, const struct sandbox *sandbox,
                                       struct reader *reader)
{
	struct sandbox_credentials *credentials = &snapshot->sandbox_credentials[sandbox->index];
	struct arena *arena = snapshot_arena(snapshot, sandbox);

	credentials->budget = (uint32_t)reader_number(reader, 4);
	reader->failed |= credentials->budget >= BUDGET_SLOTS;
	secret_assign(&credentials->token, reader_counted(reader, 2));
	secret_assign(&credentials->capture_key, reader_counted(reader, 2));
	credentials->placeholders = ARENA_NEW(arena, struct slice, sandbox->secret_count);
	for (size_t i = 0; i < sandbox->secret_count; i++)
		credentials->placeholders[i] = arena_copy(arena, reader_counted(reader, 2));
}

void snapshot_encode_dynamic_sandbox(struct buffer *out, const struct snapshot *snapshot,
                                     const struct dynamic_sandbox *dynamic)
{
	sandbox_spec_encode(out, &dynamic->spec);
	encode_sandbox_credentials(out, snapshot, &dynamic->sandbox);
}

struct dynamic_sandbox *snapshot_decode_dynamic_sandbox(struct snapshot *snapshot,
                                                        struct reader *reader)
{
	struct sandbox_spec spec = sandbox_spec_decode(reader);
	struct error ignored;
	struct dynamic_sandbox *dynamic = dynamic_sandbox_add(snapshot->policy, &spec, &ignored);

	if (dynamic)
		decode_sandbox_credentials(snapshot, &dynamic->sandbox, reader);
	return dynamic;
}

static void encode(struct buffer *out, const struct snapshot *snapshot)
{
	const struct policy *policy = snapshot->policy;

	policy_input_encode(out, &snapshot->input);
	buffer_add_counted(out, snapshot->roots, 4);
	buffer_add_counted(out, snapshot->resolvers, 4);
	buffer_add_counted(out, snapshot->hosts, 4);
	out->sensitive = true;
	buffer_add_counted(out, secret_reveal(&snapshot->hidden), 4);
	for (size_t i = 0; i < policy->source_count; i++) {
		snapshot_encode_value(out, policy->sources[i], &snapshot->values[i], 4);
		for (size_t j = 0; j < COUNT_OF(snapshot->histories[i].values); j++)
			snapshot_encode_value(out, policy->sources[i], &snapshot->histories[i].values[j], 4);
	}
	for (size_t i = 0; i < policy->sandbox_count; i++)
		encode_sandbox_credentials(out, snapshot, &policy->sandboxes[i]);
	buffer_add_number(out, policy->dynamic.count, 4);
	LIST_EACH (dynamic, struct dynamic_sandbox, link, &policy->dynamic)
		snapshot_encode_dynamic_sandbox(out, snapshot, dynamic);
}

static bool decode(struct snapshot *snapshot, struct reader *reader, struct error *error)
{
	struct arena *arena = &snapshot->arena;

	if (!policy_input_decode(&snapshot->input, reader))
		return error_set(error, "the keeper's policy is cut short");
	if (!snapshot_load_policy(snapshot, error))
		return false;

	const struct policy *policy = snapshot->policy;
	snapshot->roots = arena_copy(arena, reader_counted(reader, 4));
	snapshot->resolvers = arena_copy(arena, reader_counted(reader, 4));
	snapshot->hosts = arena_copy(arena, reader_counted(reader, 4));
	secret_assign(&snapshot->hidden, reader_counted(reader, 4));
	for (size_t i = 0; i < policy->source_count; i++) {
		secret_assign(&snapshot->values[i], reader_counted(reader, 4));
		for (size_t j = 0; j < COUNT_OF(snapshot->histories[i].values); j++)
			secret_assign(&snapshot->histories[i].values[j], reader_counted(reader, 4));
	}
	for (size_t i = 0; i < policy->sandbox_count; i++)
		decode_sandbox_credentials(snapshot, &policy->sandboxes[i], reader);
	for (uint64_t count = reader_number(reader, 4); count && !reader->failed; count--)
		reader->failed |= !snapshot_decode_dynamic_sandbox(snapshot, reader);
	return reader_finished(reader) || error_set(error, "the keeper's snapshot is malformed");
}

int snapshot_export(const struct snapshot *snapshot, struct error *error)
{
	const int seals = F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;
	SCOPED(buffer_release) struct buffer bytes = buffer_growing(SNAPSHOT_MAX);
	SCOPED(fd_close) int fd = memfd_create("keymoat-snapshot", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	encode(&bytes, snapshot);
	if (bytes.overflowed)
		error_set(error, "the policy and its placeholders take over 1 GiB");
	else if (fd < 0 || !file_write_all(fd, buffer_slice(&bytes)) || fcntl(fd, F_ADD_SEALS, seals))
		error_set_errno(error, "cannot pass the policy to the workers");
	else
		return fd_steal(&fd);
	return -1;
}

struct snapshot *snapshot_import(int fd, struct error *error)
{
	SCOPED(snapshot_release) struct snapshot *snapshot = NEW(struct snapshot);
	off_t size = lseek(fd, 0, SEEK_END);
	void *bytes = size > 0 ? mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;

	if (bytes == MAP_FAILED) {
		error_set_errno(error, "cannot read the keeper's snapshot");
		return NULL;
	}
	struct reader reader = reader_of(slice_make(bytes, (size_t)size));
	bool valid = decode(snapshot, &reader, error);
	munmap(bytes, (size_t)size);
	return valid ? STEAL(snapshot) : NULL;
}
