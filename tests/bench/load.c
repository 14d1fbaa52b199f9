/*
 * The benchmark's client. It sends GET over TLS, directly or through CONNECT, with one call in
 * flight on each connection. It visits the connections in turn, so blocking sockets are enough. Any
 * status but 200 ends it. It prints the median and the 99th percentile of a call's time, in
 * microseconds.
 *
 * TOKENS is TOKEN[@LOGIN],... and the connections take them in turn. With a CALLS_EACH of 0 it
 * makes one call on each connection, one after another, and keeps them open until its input ends.
 *
 * With CALLS of 0 it makes calls on one connection until its input ends. It then prints the mean
 * time of the call that is in flight at a random moment, in which a stall counts for its length.
 */
#include "client.h"

#include <poll.h>

enum {
	CONNECTIONS_MAX = 16384,
	CALLERS_MAX = 64,
};

struct caller {
	const char *login;
	char request[1024];
};

struct load {
	struct way way;
	long width, calls, calls_each;
	struct caller callers[CALLERS_MAX];
	long caller_count;
};

static struct connection {
	SSL *tls;
	long calls, began;
} connections[CONNECTIONS_MAX];

static void send_request(const struct load *load, long index)
{
	struct connection *connection = &connections[index];
	const struct caller *caller = &load->callers[index % load->caller_count];

	connection->began = nanoseconds();
	if (!connection->tls) {
		connection->tls = connection_open(&load->way, caller->login);
		connection->calls = 0;
	}
	send_text(connection->tls, caller->request);
	connection->calls++;
}

static void read_answer(SSL *tls)
{
	static char bytes[64 * 1024];
	size_t have;
	const char *body = receive_through(tls, "\r\n\r\n", bytes, sizeof bytes, &have);
	const char *length = strcasestr(bytes, "\r\nContent-Length:");

	require(is_success(bytes) && length, "getting a 200 with a length");

	size_t total =
		(size_t)(body - bytes) + strtoul(length + strlen("\r\nContent-Length:"), NULL, 10);
	while (have < total)
		have += receive(tls, bytes, sizeof bytes);
	require(have == total, "ending at the declared length");
}

static void run(const struct load *load)
{
	long *times = calloc((size_t)load->calls, sizeof *times);

	require(times, "allocating");
	for (long turn = 0; turn < load->calls + load->width; turn++) {
		struct connection *connection = &connections[turn % load->width];

		if (connection->tls) {
			read_answer(connection->tls);
			times[turn - load->width] = nanoseconds() - connection->began;
			if (connection->calls == load->calls_each || turn >= load->calls) {
				connection_close(connection->tls);
				connection->tls = NULL;
			}
		}
		if (turn < load->calls)
			send_request(load, turn % load->width);
	}
	print_percentiles(times, (size_t)load->calls);
	free(times);
}

static void hold(const struct load *load)
{
	for (long i = 0; i < load->width; i++) {
		send_request(load, i);
		read_answer(connections[i].tls);
	}
	puts("open");
	fflush(stdout);
	while (getchar() != EOF)
		continue;
}

static void probe(const struct load *load)
{
	struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
	double sum = 0, squares = 0;

	send_request(load, 0);
	read_answer(connections[0].tls);
	puts("open");
	fflush(stdout);
	do {
		send_request(load, 0);
		read_answer(connections[0].tls);

		double time = (double)(nanoseconds() - connections[0].began) / 1000;
		sum += time;
		squares += time * time;
	} while (poll(&input, 1, 0) == 0);
	printf("%.1f\n", squares / sum);
}

static void add_callers(struct load *load, char *tokens, const char *path)
{
	for (char *rest; (rest = strsep(&tokens, ","));) {
		require(load->caller_count < CALLERS_MAX, "fitting the tokens");

		struct caller *caller = &load->callers[load->caller_count++];
		const char *token = strsep(&rest, "@");
		caller->login = rest;
		snprintf(caller->request, sizeof caller->request,
		         "GET %s HTTP/1.1\r\nHost: " HOST "\r\nUser-Agent: keymoat-bench\r\nAccept: */*\r\n"
		         "Authorization: Bearer %s\r\n\r\n",
		         path, token);
	}
}

int main(int count, char **words)
{
	static struct load load;

	if (count != 9) {
		fputs("usage: load connect|direct PORT CA TOKENS PATH CONNECTIONS CALLS CALLS_EACH\n",
		      stderr);
		return 2;
	}
	load.way = way_of(words + 1);
	add_callers(&load, words[4], words[5]);
	load.width = whole_number(words[6]);
	load.calls = whole_number(words[7]);
	load.calls_each = whole_number(words[8]);
	require(load.caller_count > 0 && load.width > 0 && load.width <= CONNECTIONS_MAX &&
	            (load.width <= load.calls || load.calls == 0),
	        "fitting the connections");
	if (load.calls == 0)
		probe(&load);
	else
		(load.calls_each ? run : hold)(&load);
	return EXIT_SUCCESS;
}
