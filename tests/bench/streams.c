/*
 * Measures the delay of events in many model streams. It is both the origin, which writes the time
 * into each event, and the client, which reads it back, so both use one clock. The events are
 * spread evenly over the interval. It prints the median and the 99th percentile in microseconds,
 * and then the share of its own core that it used.
 */
#include "client.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/epoll.h>

#define STAMP "\"text\":\""

enum {
	STREAMS_MAX = 16384,
	READY_MAX = 64,
};

static struct {
	SSL_CTX *tls;
	int listener;
	const char *secret;
	long count;
	SSL *streams[STREAMS_MAX];
} origin;

static struct {
	int poller;
	long *delays;
	size_t count, expected;
} client;

static SSL *accept_request(void)
{
	char request[4096];
	size_t have = 0, count;
	SSL *tls = SSL_new(origin.tls);
	int fd = accept(origin.listener, NULL, NULL);

	require(tls && fd >= 0 && SSL_set_fd(tls, fd) && SSL_accept(tls) == 1, "accepting");
	do {
		require(SSL_read_ex(tls, request + have, sizeof request - 1 - have, &count), "reading");
		have += count;
		request[have] = '\0';
	} while (request[have - 1] != '}');
	require(strstr(request, origin.secret), "being given the secret");
	return tls;
}

static void *accept_streams(void *unused)
{
	for (long i = 0; i < origin.count; i++) {
		origin.streams[i] = accept_request();
		send_text(origin.streams[i], "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
		                             "Transfer-Encoding: chunked\r\n\r\n6\r\n: go\n\n\r\n");
	}
	return unused;
}

static pthread_t start_origin(uint16_t port, const char *certificate)
{
	const struct sockaddr_in address = loopback(port);
	pthread_t thread;

	origin.tls = SSL_CTX_new(TLS_server_method());
	origin.listener = socket_new();
	require(origin.tls && SSL_CTX_use_certificate_chain_file(origin.tls, certificate) &&
	            SSL_CTX_use_PrivateKey_file(origin.tls, certificate, SSL_FILETYPE_PEM) &&
	            bind(origin.listener, (const struct sockaddr *)&address, sizeof address) == 0 &&
	            listen(origin.listener, SOMAXCONN) == 0 &&
	            pthread_create(&thread, NULL, accept_streams, NULL) == 0,
	        "starting the origin");
	return thread;
}

static void open_stream(const struct way *way, const char *token)
{
	static const char body[] = "{\"model\":\"made-up\",\"stream\":true,\"max_tokens\":1000}";
	char text[4096];
	size_t have;
	SSL *tls = connection_open(way, NULL);
	struct epoll_event event = {.events = EPOLLIN, .data.ptr = tls};

	snprintf(text, sizeof text,
	         "POST /v1/messages HTTP/1.1\r\nHost: " HOST "\r\nAuthorization: Bearer %s\r\n"
	         "Content-Type: application/json\r\nContent-Length: %zu\r\n\r\n%s",
	         token, sizeof body - 1, body);
	send_text(tls, text);
	receive_through(tls, ": go\n\n\r\n", text, sizeof text, &have);
	require(is_success(text) && fcntl(SSL_get_fd(tls), F_SETFL, O_NONBLOCK) == 0 &&
	            epoll_ctl(client.poller, EPOLL_CTL_ADD, SSL_get_fd(tls), &event) == 0,
	        "opening a stream");
}

static void send_event(SSL *tls)
{
	char event[256], chunk[512];
	int length = snprintf(event, sizeof event,
	                      "event: content_block_delta\ndata: {\"type\":\"content_block_delta\","
	                      "\"index\":0,\"delta\":{\"type\":\"text_delta\"," STAMP "%ld\"}}\n\n",
	                      nanoseconds());

	snprintf(chunk, sizeof chunk, "%x\r\n%s\r\n", (unsigned)length, event);
	send_text(tls, chunk);
}

static void read_events(SSL *tls)
{
	char text[16 * 1024 + 1];
	size_t count;

	do {
		if (!SSL_read_ex(tls, text, sizeof text - 1, &count)) {
			require(SSL_get_error(tls, 0) == SSL_ERROR_WANT_READ, "keeping a stream open");
			return;
		}
		text[count] = '\0';
		for (char *at = text; (at = strstr(at, STAMP)) && client.count < client.expected;)
			client.delays[client.count++] = nanoseconds() - strtol(at + strlen(STAMP), &at, 10);
	} while (SSL_has_pending(tls));
}

static void receive_for(long wait)
{
	const struct timespec timeout = {wait / 1000000000L, wait % 1000000000L};
	struct epoll_event ready[READY_MAX];
	int count = epoll_pwait2(client.poller, ready, READY_MAX, &timeout, NULL);

	for (int i = 0; i < count; i++)
		read_events(ready[i].data.ptr);
}

static void exchange(long interval)
{
	long start = nanoseconds(), gap = interval / origin.count, sent = 0;
	long deadline = start + gap * (long)client.expected + TIMEOUT_SECONDS * 1000000000L;

	while (client.count < client.expected) {
		bool has_more = sent < (long)client.expected;
		long wait = has_more ? start + sent * gap - nanoseconds() : interval;

		require(nanoseconds() < deadline, "getting every event in time");
		for (int burst = 0; has_more && wait <= 0 && burst < READY_MAX / 8; burst++) {
			send_event(origin.streams[sent++ % origin.count]);
			has_more = sent < (long)client.expected;
			wait = start + sent * gap - nanoseconds();
		}
		receive_for(wait > 0 ? wait : 0);
	}
}

int main(int count, char **words)
{
	if (count != 11) {
		fputs("usage: streams connect|direct PORT CA TOKEN ORIGIN_PORT CERTIFICATE SECRET STREAMS "
		      "MILLISECONDS EVENTS_EACH\n",
		      stderr);
		return 2;
	}

	struct way way = way_of(words + 1);
	origin.secret = words[7];
	origin.count = whole_number(words[8]);
	client.expected = (size_t)(origin.count * whole_number(words[10]));
	require(client.expected > 0 && origin.count <= STREAMS_MAX, "fitting the streams");
	client.delays = calloc(client.expected, sizeof *client.delays);
	client.poller = epoll_create1(0);
	require(client.delays && client.poller >= 0, "setting up");

	pthread_t thread = start_origin((uint16_t)whole_number(words[5]), words[6]);
	for (long i = 0; i < origin.count; i++)
		open_stream(&way, words[4]);
	pthread_join(thread, NULL);

	long began = nanoseconds();
	clock_t spent = clock();
	exchange(whole_number(words[9]) * 1000000);
	spent = clock() - spent;
	print_percentiles(client.delays, client.count);
	printf("%.2f\n", (double)spent / CLOCKS_PER_SEC * 1e9 / (double)(nanoseconds() - began));
	return EXIT_SUCCESS;
}
