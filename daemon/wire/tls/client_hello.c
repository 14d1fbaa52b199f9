#include "daemon/wire/tls/client_hello.h"

#include "base/reader.h"

bool client_hello_server_name(struct slice extension, struct host *host)
{
	struct reader outer = reader_of(extension);
	struct reader list = reader_of(reader_counted(&outer, 2));
	uint64_t type = reader_number(&list, 1);
	struct slice name = reader_counted(&list, 2);

	/* The RFC forbids an address here, but clients send them. */
	return reader_finished(&outer) && reader_finished(&list) && type == 0 &&
	       host_parse_bare(name, host);
}

enum {
	CLIENT_HELLO = 1,
	SERVER_NAME = 0,
	HEADER_SIZE = 4,
	RECORD_MAX = 16384
};

/* Joins the records that hold the first handshake message (RFC 8446, 5.1). */
static enum progress gather_message(struct slice input, struct buffer *message)
{
	struct reader records = reader_of(input);

	for (size_t count = 0; count < CLIENT_HELLO_RECORDS_MAX; count++) {
		uint64_t type = reader_number(&records, 1);
		if (!records.failed && type != TLS_HANDSHAKE_RECORD)
			return PARSE_INVALID;
		uint64_t major = reader_number(&records, 2) >> 8, length = reader_number(&records, 2);
		if (!records.failed && (major != 3 || length == 0 || length > RECORD_MAX))
			return PARSE_INVALID;
		buffer_add(message, reader_bytes(&records, (size_t)length));
		if (records.failed)
			return PARSE_INCOMPLETE;

		struct reader header = reader_of(buffer_slice(message));
		uint64_t kind = reader_number(&header, 1), size = reader_number(&header, 3);
		if (kind != CLIENT_HELLO || size > CLIENT_HELLO_MAX || message->overflowed)
			return PARSE_INVALID;
		if (!header.failed && header.rest.length >= size)
			return header.rest.length == size ? PARSE_DONE : PARSE_INVALID;
	}
	return PARSE_INVALID;
}

/* A second name is refused, since the origin might use the name that was not judged. */
static bool read_extensions(struct slice extensions, struct host *server_name)
{
	struct reader reader = reader_of(extensions);

	while (reader.rest.length) {
		uint64_t type = reader_number(&reader, 2);
		struct slice body = reader_counted(&reader, 2);
		if (type == SERVER_NAME &&
		    (server_name->length || !client_hello_server_name(body, server_name)))
			return false;
	}
	return reader_finished(&reader);
}

enum progress client_hello_parse(struct slice input, struct host *server_name)
{
	SCOPED(buffer_release) struct buffer message = buffer_growing(HEADER_SIZE + CLIENT_HELLO_MAX);
	enum progress progress = gather_message(input, &message);
	struct reader hello = reader_of(slice_skip(buffer_slice(&message), HEADER_SIZE));

	*server_name = (struct host){0};
	if (progress != PARSE_DONE)
		return progress;
	reader_bytes(&hello, 2 + 32); /* version and random */
	reader_counted(&hello, 1);    /* session */
	reader_counted(&hello, 2);    /* ciphers */
	reader_counted(&hello, 1);    /* compression */
	struct slice extensions = hello.rest.length ? reader_counted(&hello, 2) : SLICE("");
	return reader_finished(&hello) && read_extensions(extensions, server_name) ? PARSE_DONE
	                                                                           : PARSE_INVALID;
}
