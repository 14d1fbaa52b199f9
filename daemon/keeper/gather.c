#include "daemon/keeper/gather.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "broker/derive.h"
#include "certs/bundle.h"

#include <ares.h>
#include <errno.h>

enum {
	TEXT_MAX = 64 * 1024 * 1024,
	DNS_PORT = 53
};

struct snapshot *gather_policy(const char *path, struct slice overlay, struct error *error)
{
	SCOPED(snapshot_release) struct snapshot *snapshot = NEW(struct snapshot);

	snapshot->input.overlay = arena_copy(&snapshot->input.arena, overlay);
	if (!policy_input_read(&snapshot->input, path, error) || !snapshot_load_policy(snapshot, error))
		return NULL;
	return STEAL(snapshot);
}

static void add_server(struct buffer *list, const struct endpoint *server)
{
	if (buffer_length(list))
		buffer_add_byte(list, ',');
	endpoint_format(list, server);
}

static bool add_system_servers(struct buffer *list, struct error *error)
{
	struct ares_addr_port_node *servers = NULL;
	ares_channel channel;
	int status = ares_init(&channel);

	if (status == ARES_SUCCESS) {
		status = ares_get_servers_ports(channel, &servers);
		ares_destroy(channel);
	}
	for (const struct ares_addr_port_node *node = servers; node; node = node->next) {
		bool is_v4 = node->family == AF_INET;
		struct endpoint server = {
			.address.family = is_v4 ? ADDRESS_V4 : ADDRESS_V6,
			.port = node->udp_port ? (uint16_t)node->udp_port : DNS_PORT,
		};
		memcpy(server.address.bytes, &node->addr,
		       is_v4 ? sizeof node->addr.addr4 : sizeof node->addr.addr6);
		add_server(list, &server);
	}
	ares_free_data(servers);
	return status == ARES_SUCCESS ||
	       error_set(error, "cannot find the system's name servers: %s", ares_strerror(status));
}

static bool gather_names(struct snapshot *snapshot, struct error *error)
{
	const struct upstream_spec *upstream = &snapshot->policy->upstream;
	SCOPED(buffer_release) struct buffer servers = buffer_growing(TEXT_MAX);
	SCOPED(buffer_release) struct buffer hosts = buffer_growing(TEXT_MAX);

	for (size_t i = 0; i < upstream->resolver_count; i++)
		add_server(&servers, &upstream->resolvers[i]);
	if (upstream->resolver_count == 0) {
		if (!add_system_servers(&servers, error) ||
		    (!file_read("/etc/hosts", &hosts, error) && errno != ENOENT))
			return false;
	}
	snapshot->resolvers = arena_copy(&snapshot->arena, buffer_slice(&servers));
	snapshot->hosts = arena_copy(&snapshot->arena, buffer_slice(&hosts));
	return true;
}

void gather_sandbox_credentials(struct snapshot *snapshot, const struct state *state,
                                const struct sandbox *sandbox)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(UINT16_MAX);
	const struct secret *key = &state->installation_key;
	struct sandbox_credentials *credentials = &snapshot->sandbox_credentials[sandbox->index];
	struct arena *arena = snapshot_arena(snapshot, sandbox);

	text.sensitive = true;
	derive_token(&text, key, sandbox);
	secret_assign(&credentials->token, buffer_slice(&text));
	derive_capture_key(&credentials->capture_key, key, sandbox);
	credentials->placeholders = ARENA_NEW(arena, struct slice, sandbox->secret_count);
	for (size_t i = 0; i < sandbox->secret_count; i++) {
		buffer_truncate(&text, 0);
		derive_placeholder(&text, key, sandbox, sandbox->secrets[i]);
		credentials->placeholders[i] = arena_copy(arena, buffer_slice(&text));
	}
}

bool gather_rest(struct snapshot *snapshot, const struct state *state, struct error *error)
{
	SCOPED(buffer_release) struct buffer roots = buffer_growing(TRUST_PEM_MAX);
	const struct policy *policy = snapshot->policy;

	if (!gather_names(snapshot, error) || !bundle_refresh(state, &policy->upstream, &roots, error))
		return false;
	snapshot->roots = arena_copy(&snapshot->arena, buffer_slice(&roots));
	for (size_t i = 0; i < policy->sandbox_count; i++)
		if (!policy->private_sandbox || policy->private_sandbox->index == i)
			gather_sandbox_credentials(snapshot, state, &policy->sandboxes[i]);
	return true;
}
