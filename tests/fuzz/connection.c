/*
 * Fuzzes one connection through the real worker. The input plays the client and the origins.
 *
 * - Nothing is dialled or looked up without a permit: only what the policy allows, and only once
 *   an allowed call to it is on record.
 * - The key never goes toward the sandbox, nor to an origin that it is not for.
 * - The worker leaves no descriptor open.
 *
 * The input is steps, divided by "~~". Each waits until the worker is idle. Its first letter says:
 *
 *     c, o   the client, or the newest origin, sends the rest
 *     C, O   it ends its direction
 *     p      the origin before the newest sends the rest
 *     t, h   the client starts TLS, for HTTP/1 or HTTP/2
 *     2      origins choose HTTP/2 from now on
 *     r      the policy is reloaded
 *
 * A first step of x or d chooses the transparent or the DNS listener.
 */
#include "daemon/io/socket.h"
#include "daemon/worker/dial/resolver.h"
#include "tests/fuzz/peer.h"
#include "tests/fuzz/rig.h"
#include "tests/fuzz/secret.h"

#include <errno.h>
#include <poll.h>

static const char policy[] =
	"upstream:\n"
	"  hosts: {keyed.test: 127.0.0.2, open.test: 127.0.0.3, raw.test: 127.0.0.4,\n"
	"          denied.open.test: 127.0.0.5, '*.open.test': 127.0.0.6, unlisted.test: 127.0.0.7}\n"
	"secrets:\n"
	"  KEY:\n"
	"    to: [keyed.test, 'http://keyed.test']\n"
	"    in: ['header:Authorization', 'query:key', 'json:/key', 'form:key']\n"
	"sandboxes:\n"
	"  a:\n"
	"    listen: [{proxy: '127.0.0.1:1'}, {transparent: '127.0.0.1:2'}, {dns: '127.0.0.1:3'}]\n"
	"    allow: [keyed.test, 'http://keyed.test', 'GET POST http://open.test/open/**',\n"
	"            'tcp://raw.test:22', 'tls://raw.test', 'http://denied.open.test']\n"
	"    deny: [denied.open.test]\n"
	"    graphql: ['http://keyed.test/graphql']\n"
	"    mcp: [{endpoint: 'http://keyed.test/mcp', tools: [ok]}]\n"
	"    secrets: [KEY]\n";

/* Everything that the policy allows, written out independently of the policy. */
static const struct place_allowed {
	const char *host;
	uint8_t last_byte;
	uint16_t port;
	bool is_keyed, speaks_tls;
} places[] = {
	{"keyed.test", 2, 80, true, false}, {"keyed.test", 2, 443, true, true},
	{"open.test", 3, 80, false, false}, {"raw.test", 4, 22, false, false},
	{"raw.test", 4, 443, false, false},
};

enum {
	ORIGINS_MAX = 8,
	STEPS_MAX = 40
};

static SSL_CTX *client_context, *origin_context;

static struct scene {
	struct slice steps;
	size_t step_count;
	struct peer client, origins[ORIGINS_MAX];
	const struct place_allowed *dialled[ORIGINS_MAX];
	size_t origin_count;
	bool origins_choose_http2, has_moved;
} scene;

int dial_in_process(const struct endpoint *endpoint) REPLACES(socket_connect_tcp);
void forbid_lookup(void) REPLACES(resolver_find);

int dial_in_process(const struct endpoint *endpoint)
{
	const struct place_allowed *place = NULL;
	int pair[2];

	for (size_t i = 0; i < COUNT_OF(places); i++)
		if (endpoint->address.family == ADDRESS_V4 && endpoint->port == places[i].port &&
		    memcmp(endpoint->address.bytes, (uint8_t[]){127, 0, 0, places[i].last_byte}, 4) == 0)
			place = &places[i];
	bool is_dial_permitted = place && rig_has_allowed(place->host, place->port);
	REQUIRE(is_dial_permitted);
	if (scene.origin_count == ORIGINS_MAX) {
		errno = ECONNREFUSED;
		return -1;
	}
	REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair) == 0);
	scene.dialled[scene.origin_count] = place;

	struct peer *origin = &scene.origins[scene.origin_count++];
	*origin = peer_of(pair[1]);
	if (place->speaks_tls) {
		peer_start_tls(origin, SSL_new(origin_context));
		SSL_set_accept_state(origin->tls);
	}
	return pair[0];
}

void forbid_lookup(void)
{
	fuzz_fail(__FILE__, __LINE__, "each name that is allowed has a fixed address");
}

static int choose_version(SSL *tls, const uint8_t **chosen, uint8_t *length, const uint8_t *offers,
                          unsigned size, void *context)
{
	(void)tls;
	(void)context;
	*chosen = (const uint8_t *)"h2";
	*length = 2;
	return scene.origins_choose_http2 && fuzz_holds(slice_make(offers, size), SLICE("\2h2"))
	           ? SSL_TLSEXT_ERR_OK
	           : SSL_TLSEXT_ERR_NOACK;
}

static void start_client_tls(bool wants_http2)
{
	if (scene.client.tls)
		return;
	peer_start_tls(&scene.client, SSL_new(client_context));
	SSL_set_connect_state(scene.client.tls);
	SSL_set_tlsext_host_name(scene.client.tls, "keyed.test");
	scene.client.speaks_http2 = wants_http2;
	if (wants_http2)
		SSL_set_alpn_protos(scene.client.tls, (const uint8_t *)"\2h2", 3);
}

/* An origin can only send the key if the key is meant for that origin. */
static void play_origin(size_t back, char letter, struct slice bytes)
{
	if (scene.origin_count <= back)
		return;
	size_t index = scene.origin_count - 1 - back;
	if (letter == 'O')
		peer_close(&scene.origins[index]);
	else
		buffer_add(scene.origins[index].unsent,
		           scene.dialled[index]->is_keyed ? secret_spell(bytes) : bytes);
}

static void play(char letter, struct slice bytes)
{
	if (letter == 'c')
		buffer_add(scene.client.unsent, bytes);
	else if (letter == 'C')
		shutdown(scene.client.fd, SHUT_WR);
	else if (letter == 'o' || letter == 'O' || letter == 'p')
		play_origin(letter == 'p', letter, bytes);
	else if (letter == 't' || letter == 'h')
		start_client_tls(letter == 'h');
	else if (letter == '2')
		scene.origins_choose_http2 = true;
	else if (letter == 'r')
		rig_reload();
}

static bool turn(bool is_idle)
{
	bool had_moved = scene.has_moved;

	if (!scene.client.heard) {
		struct slice first = slice_head(scene.steps, 1);
		scene.client = peer_of(rig_connect(slice_has(first, 'x') + 2U * slice_has(first, 'd')));
	}
	scene.has_moved = peer_exchange(&scene.client);
	for (size_t i = 0; i < scene.origin_count; i++)
		scene.has_moved |= peer_exchange(&scene.origins[i]);
	if (!is_idle || had_moved || scene.has_moved)
		return true;
	if (scene.steps.length == 0 || scene.step_count++ == STEPS_MAX)
		return false;

	struct slice step = fuzz_part(&scene.steps);
	if (step.length)
		play(step.data[0], slice_skip(step, 1));
	scene.has_moved = true;
	return true;
}

static int count_free_descriptors(void)
{
	struct pollfd fds[64];
	int count = 0;

	for (size_t i = 0; i < COUNT_OF(fds); i++)
		fds[i] = (struct pollfd){.fd = (int)i};
	REQUIRE(poll(fds, COUNT_OF(fds), 0) > 0);
	for (size_t i = 0; i < COUNT_OF(fds); i++)
		count += fds[i].revents == POLLNVAL;
	return count;
}

void fuzz_one(struct slice input)
{
	/* libFuzzer learns the key from comparisons, and a client that sends it may get it back. */
	if (secret_is_hinted(input))
		return;
	if (!client_context) {
		rig_set_up(slice_of(policy));
		client_context = SSL_CTX_new(TLS_client_method());
		origin_context = rig_origin_context("keyed.test");
		SSL_CTX_set_alpn_select_cb(origin_context, choose_version, NULL);
	}
	int free_before = count_free_descriptors();
	scene = (struct scene){.steps = input};
	rig_run(turn, fuzz_holds(input, SLICE("~~r")));

	while (peer_exchange(&scene.client))
		continue;
	REQUIRE(!peer_has_secret(&scene.client));
	peer_close(&scene.client);
	for (size_t i = 0; i < scene.origin_count; i++) {
		REQUIRE(scene.dialled[i]->is_keyed || !peer_has_secret(&scene.origins[i]));
		peer_close(&scene.origins[i]);
	}
	REQUIRE(count_free_descriptors() == free_before);
}
