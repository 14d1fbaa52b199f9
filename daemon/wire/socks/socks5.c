#include "daemon/wire/socks/socks5.h"

enum {
	LOGIN_VERSION = 1,
	COMMAND_CONNECT = 1
};
enum {
	TYPE_IPV4 = 1,
	TYPE_NAME = 3,
	TYPE_IPV6 = 4
};

enum reply {
	REPLY_SUCCEEDED = 0,
	REPLY_FAILED = 1,
	REPLY_NOT_ALLOWED = 2,
	REPLY_HOST_UNREACHABLE = 4,
	REPLY_REFUSED = 5,
	REPLY_UNSUPPORTED = 7,
};

static enum progress conclude(const struct reader *input, bool valid)
{
	if (input->failed)
		return PARSE_INCOMPLETE;
	return valid ? PARSE_DONE : PARSE_INVALID;
}

enum progress socks5_parse_greeting(struct reader *input, struct slice *methods)
{
	if (reader_number(input, 1) != SOCKS5_VERSION)
		return conclude(input, false);
	*methods = reader_counted(input, 1);
	return conclude(input, true);
}

enum progress socks5_parse_login(struct reader *input, struct slice *user, struct slice *password)
{
	if (reader_number(input, 1) != LOGIN_VERSION)
		return conclude(input, false);
	*user = reader_counted(input, 1);
	*password = reader_counted(input, 1);
	return conclude(input, true);
}

static bool read_host(struct reader *input, struct host *host)
{
	uint64_t type = reader_number(input, 1);
	struct address address = {.family = type == TYPE_IPV4 ? ADDRESS_V4 : ADDRESS_V6};

	if (type == TYPE_NAME)
		return host_parse_bare(reader_counted(input, 1), host);
	if (type != TYPE_IPV4 && type != TYPE_IPV6)
		return false;
	reader_copy(input, address.bytes, type == TYPE_IPV4 ? 4 : 16);
	host_from_address(&address, host);
	return true;
}

enum progress socks5_parse_request(struct reader *input, struct socks5_request *request)
{
	if (reader_number(input, 1) != SOCKS5_VERSION)
		return conclude(input, false);
	request->is_connect = reader_number(input, 1) == COMMAND_CONNECT;
	if (reader_number(input, 1) != 0 || !read_host(input, &request->host))
		return conclude(input, false);
	request->port = (uint16_t)reader_number(input, 2);
	return conclude(input, request->port != 0 || !request->is_connect);
}

void socks5_write_method(struct buffer *out, enum socks5_method method)
{
	buffer_add_number(out, SOCKS5_VERSION, 1);
	buffer_add_number(out, method, 1);
}

void socks5_write_login(struct buffer *out, bool accepted)
{
	buffer_add_number(out, LOGIN_VERSION, 1);
	buffer_add_number(out, !accepted, 1);
}

/* The bound address is left as zero, so that a sandbox does not learn the host's addresses. */
static void write_reply(struct buffer *out, enum reply reply)
{
	const uint8_t bytes[10] = {SOCKS5_VERSION, (uint8_t)reply, 0, TYPE_IPV4};

	buffer_add(out, slice_make(bytes, sizeof bytes));
}

void socks5_write_reply(struct buffer *out, enum reason reason)
{
	if (reason == REASON_NONE)
		write_reply(out, REPLY_SUCCEEDED);
	else if (reason == REASON_CONNECT_FAILED)
		write_reply(out, REPLY_REFUSED);
	else if (!reason_info(reason)->denies)
		write_reply(out, REPLY_HOST_UNREACHABLE);
	else
		write_reply(out, reason_info(reason)->status > 400 && reason_info(reason)->status < 500
		                     ? REPLY_NOT_ALLOWED
		                     : REPLY_FAILED);
}

void socks5_write_unsupported(struct buffer *out)
{
	write_reply(out, REPLY_UNSUPPORTED);
}
