/*
 * Fuzzes the binary messages that start a connection: a ClientHello, SOCKS5, and a DNS query. An
 * outcome must not change when more bytes arrive, every host must be canonical, and c-ares must be
 * able to parse each DNS answer.
 */
#include "daemon/wire/dns/dns.h"
#include "daemon/wire/socks/socks5.h"
#include "daemon/wire/tls/client_hello.h"
#include "tests/fuzz/fuzz.h"

#include <ares.h>

struct outcome {
	enum progress progress;
	struct host host;
	uint16_t port;
};

static void require_canonical(const struct host *host)
{
	struct host again;

	REQUIRE(!host->length ||
	        (host_parse_bare(host_slice(host), &again) && host_equal(host, &again)));
}

static struct outcome read_hello(struct slice input)
{
	struct outcome outcome = {0};

	outcome.progress = client_hello_parse(input, &outcome.host);
	return outcome;
}

static struct outcome read_socks(struct slice input)
{
	struct reader reader = reader_of(input);
	struct slice methods, user, password;
	struct socks5_request request = {0};
	enum progress progress = socks5_parse_greeting(&reader, &methods);

	if (progress == PARSE_DONE && slice_has(methods, SOCKS5_PASSWORD))
		progress = socks5_parse_login(&reader, &user, &password);
	if (progress == PARSE_DONE)
		progress = socks5_parse_request(&reader, &request);
	return (struct outcome){progress, request.host, request.port};
}

static void check_prefixes(struct slice input, struct outcome (*parse)(struct slice input))
{
	struct outcome whole = parse(input);

	if (whole.progress == PARSE_DONE)
		require_canonical(&whole.host);
	for (size_t length = 0; length < input.length;
	     length += fuzz_arrival(input.length - length, true)) {
		struct outcome early = parse(fuzz_copy(slice_head(input, length)));
		if (early.progress == PARSE_INCOMPLETE)
			continue;
		REQUIRE(early.progress == whole.progress);
		REQUIRE(early.progress == PARSE_INVALID ||
		        (host_equal(&early.host, &whole.host) && early.port == whole.port));
		return;
	}
}

/* The same ClientHello, split into different TLS records, must name the same server. */
static void check_records(struct slice input)
{
	struct buffer *records = fuzz_buffer();
	struct reader reader = reader_of(input);
	struct slice header = reader_bytes(&reader, 3), message = reader_counted(&reader, 2);
	struct outcome first = read_hello(slice_head(input, 5 + message.length));

	if (first.progress != PARSE_DONE)
		return;
	size_t cut = 1 + chance_below(&fuzz_chance, message.length - 1);
	buffer_add(records, header);
	buffer_add_counted(records, slice_head(message, cut), 2);
	buffer_add(records, header);
	buffer_add_counted(records, slice_skip(message, cut), 2);
	struct outcome second = read_hello(buffer_slice(records));
	REQUIRE(second.progress == PARSE_DONE && host_equal(&first.host, &second.host));
}

static void check_dns(struct slice input)
{
	static const struct address address = {.family = ADDRESS_V4, .bytes = {198, 18, 0, 1}};
	struct buffer *out = fuzz_buffer();
	struct dns_query query;

	if (!dns_parse_query(input, &query))
		return;
	require_canonical(&query.host);
	dns_write_answer(out, &query, &(struct dns_answer){query.fault, &address, "not_allowed"});
	struct slice answer = buffer_slice(out);
	REQUIRE(answer.length <= DNS_ANSWER_MAX);
	REQUIRE(slice_equal(slice_head(answer, 2), slice_head(input, 2)));
	REQUIRE(!dns_parse_query(answer, &(struct dns_query){0}));
	if (query.fault || !query.host.length || query.type != 1 || query.class != 1)
		return;

	struct ares_addrttl found;
	int count = 1;
	REQUIRE(ares_parse_a_reply((const uint8_t *)answer.data, (int)answer.length, NULL, &found,
	                           &count) == ARES_SUCCESS);
	REQUIRE(count == 1 && memcmp(&found.ipaddr, address.bytes, 4) == 0);
}

void fuzz_one(struct slice input)
{
	check_prefixes(input, read_hello);
	check_records(input);
	check_prefixes(input, read_socks);
	check_dns(input);
}
