/* The TLS client that the benchmark's programs share. Any failure ends the program. */
#pragma once

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define HOST "api.example.com"

enum {
	TIMEOUT_SECONDS = 30,
};

/* How to reach the origin. */
struct way {
	SSL_CTX *tls;
	bool tunnels;
	uint16_t port;
};

static inline void require(bool holds, const char *what)
{
	if (holds)
		return;
	fprintf(stderr, "%s failed\n", what);
	ERR_print_errors_fp(stderr);
	exit(EXIT_FAILURE);
}

static inline long whole_number(const char *text)
{
	char *end;
	long number = strtol(text, &end, 10);

	require(number >= 0 && *text && !*end, "reading a number");
	return number;
}

static inline long nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

static inline int compare_longs(const void *left, const void *right)
{
	return (*(const long *)left > *(const long *)right) -
	       (*(const long *)left < *(const long *)right);
}

/* Prints the median and the 99th percentile of times in nanoseconds, as microseconds. */
static inline void print_percentiles(long *times, size_t count)
{
	size_t middle = count / 2, high = count * 99 / 100;

	qsort(times, count, sizeof *times, compare_longs);
	printf("%.1f %.1f\n", (double)times[middle] / 1000, (double)times[high] / 1000);
}

static inline bool is_success(const char *head)
{
	return strncmp(head, "HTTP/1.1 200 ", strlen("HTTP/1.1 200 ")) == 0;
}

static inline struct sockaddr_in loopback(uint16_t port)
{
	return (struct sockaddr_in){
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
}

static inline int socket_new(void)
{
	const struct timeval timeout = {.tv_sec = TIMEOUT_SECONDS};
	const int on = 1;
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	require(fd >= 0 && setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0 &&
	            setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
	            setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0,
	        "making a socket");
	return fd;
}

/* `words` are connect|direct, PORT and CA. */
static inline struct way way_of(char **words)
{
	struct way way = {
		.tls = SSL_CTX_new(TLS_client_method()),
		.tunnels = strcmp(words[0], "connect") == 0,
		.port = (uint16_t)whole_number(words[1]),
	};

	require(way.tls && SSL_CTX_load_verify_file(way.tls, words[2]), "loading the CA");
	SSL_CTX_set_verify(way.tls, SSL_VERIFY_PEER, NULL);
	SSL_CTX_set_read_ahead(way.tls, 1);
	return way;
}

static inline void open_tunnel(int fd, const char *login)
{
	char answer[1024] = "";

	require(dprintf(fd, "CONNECT " HOST ":443 HTTP/1.1\r\nHost: " HOST ":443\r\n%s%s%s\r\n",
	                login ? "Proxy-Authorization: Basic " : "", login ? login : "",
	                login ? "\r\n" : "") > 0 &&
	            read(fd, answer, sizeof answer - 1) > 0 && is_success(answer) &&
	            strstr(answer, "\r\n\r\n"),
	        "CONNECT");
}

/* `login` is for the proxy, in base64, or NULL. */
static inline SSL *connection_open(const struct way *way, const char *login)
{
	const struct sockaddr_in address = loopback(way->port);
	int fd = socket_new();
	SSL *tls = SSL_new(way->tls);

	require(connect(fd, (const struct sockaddr *)&address, sizeof address) == 0, "connecting");
	if (way->tunnels)
		open_tunnel(fd, login);
	require(tls && SSL_set_fd(tls, fd) && SSL_set_tlsext_host_name(tls, HOST) &&
	            SSL_set1_host(tls, HOST) && SSL_connect(tls) == 1,
	        "the handshake");
	require(SSL_get_negotiated_group(tls) == NID_X25519, "agreeing on X25519");
	return tls;
}

static inline void connection_close(SSL *tls)
{
	SSL_shutdown(tls);
	close(SSL_get_fd(tls));
	SSL_free(tls);
}

static inline void send_text(SSL *tls, const char *text)
{
	require(SSL_write(tls, text, (int)strlen(text)) > 0, "sending");
}

static inline size_t receive(SSL *tls, char *bytes, size_t room)
{
	size_t count = 0;

	require(SSL_read_ex(tls, bytes, room, &count), "receiving");
	return count;
}

/* Reads until `mark` arrives, and returns the position after it. `*have` counts all bytes read. */
static inline char *receive_through(SSL *tls, const char *mark, char *bytes, size_t room,
                                    size_t *have)
{
	char *found;

	*have = 0;
	do {
		*have += receive(tls, bytes + *have, room - 1 - *have);
		bytes[*have] = '\0';
	} while (!(found = strstr(bytes, mark)));
	return found + strlen(mark);
}
