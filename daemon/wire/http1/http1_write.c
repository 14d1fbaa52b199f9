#include "daemon/wire/http1/http1_write.h"

#include "base/codec/encoding.h"

static void write_field(struct buffer *out, struct slice name, struct slice value)
{
	buffer_add(out, name);
	buffer_add(out, SLICE(": "));
	buffer_add(out, value);
	buffer_add(out, SLICE("\r\n"));
}

static void write_fields(struct buffer *out, const struct fields *fields)
{
	for (size_t i = 0; i < fields->count; i++)
		write_field(out, fields->items[i].name, fields->items[i].value);
}

static void finish_head(struct buffer *out, const struct message *message, bool chunked)
{
	if (message->websocket)
		buffer_add(out, SLICE("Upgrade: websocket\r\nConnection: Upgrade\r\n"));
	if (chunked) {
		buffer_add(out, SLICE("Transfer-Encoding: chunked\r\n"));
	} else if (message->has_length) {
		buffer_add(out, SLICE("Content-Length: "));
		buffer_add_decimal(out, message->length);
		buffer_add(out, SLICE("\r\n"));
	}
	buffer_add(out, SLICE("\r\n"));
}

static void write_credentials(struct buffer *out, struct slice credentials)
{
	out->sensitive |= credentials.length > 0;
	if (credentials.length)
		write_field(out, SLICE("Proxy-Authorization"), credentials);
}

void http1_write_request(struct buffer *out, const struct message *request,
                         const struct http1_route *route)
{
	out->sensitive |= request->holds_secret;
	buffer_add(out, request->method);
	buffer_add_byte(out, ' ');
	if (route->to_parent) {
		buffer_add(out, SLICE("http://"));
		buffer_add(out, request->host);
	}
	if (!route->to_parent || !slice_equal(request->path, SLICE("*")))
		buffer_add(out, request->path);
	buffer_add(out, request->query);
	buffer_add(out, SLICE(" HTTP/1.1\r\n"));
	write_field(out, SLICE("Host"), request->host);
	write_fields(out, &request->fields);
	write_credentials(out, route->parent_credentials);
	if (request->accepts_trailers && !route->closes && !request->websocket)
		buffer_add(out, SLICE("TE: trailers\r\nConnection: TE\r\n"));
	if (route->closes)
		buffer_add(out, SLICE("Connection: close\r\n"));
	finish_head(out, request, request->body == BODY_STREAMED);
}

void http1_write_connect(struct buffer *out, struct slice authority, struct slice credentials)
{
	buffer_format(out, "CONNECT %.*s HTTP/1.1\r\n", SLICE_ARGS(authority));
	write_field(out, SLICE("Host"), authority);
	write_credentials(out, credentials);
	buffer_add(out, SLICE("\r\n"));
}

void http1_write_response(struct buffer *out, const struct message *response, bool chunked,
                          const char *connection)
{
	buffer_add(out, SLICE("HTTP/1.1 "));
	buffer_add_decimal(out, response->status);
	buffer_add_byte(out, ' ');
	buffer_add(out, response->phrase);
	buffer_add(out, SLICE("\r\n"));
	write_fields(out, &response->fields);
	if (connection)
		write_field(out, SLICE("Connection"), slice_of(connection));
	finish_head(out, response, chunked);
}

static void write_chunk_size(struct buffer *out, size_t size)
{
	char bytes_storage[8], digits_storage[16];
	struct buffer bytes = buffer_fixed(bytes_storage, sizeof bytes_storage);
	struct buffer digits = buffer_fixed(digits_storage, sizeof digits_storage);

	buffer_add_number(&bytes, size, sizeof bytes_storage);
	hex_encode(&digits, buffer_slice(&bytes));
	while (slice_starts_with(buffer_slice(&digits), SLICE("0")))
		buffer_consume(&digits, 1);
	buffer_add(out, buffer_slice(&digits));
	buffer_add(out, SLICE("\r\n"));
}

void http1_write_body(struct buffer *out, bool chunked, struct slice data)
{
	/* An empty chunk would end the body. */
	if (data.length == 0)
		return;
	if (chunked)
		write_chunk_size(out, data.length);
	buffer_add(out, data);
	if (chunked)
		buffer_add(out, SLICE("\r\n"));
}

void http1_write_last_chunk(struct buffer *out, const struct fields *trailers)
{
	buffer_add(out, SLICE("0\r\n"));
	write_fields(out, trailers);
	buffer_add(out, SLICE("\r\n"));
}
