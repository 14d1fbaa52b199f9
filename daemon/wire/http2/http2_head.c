#include "daemon/wire/http2/http2_head.h"

#include "base/buffer.h"
#include "base/text/number.h"

static bool is_pseudo(const struct field *field)
{
	return slice_starts_with(field->name, SLICE(":"));
}

static struct slice pseudo_value(const struct http2_block *block, struct slice name)
{
	const struct field *field = fields_find(&block->fields, name);

	return field ? field->value : SLICE("");
}

static bool add_fields(const struct http2_block *block, struct arena *arena,
                       struct message *message, struct failure *failure)
{
	message->fields.items = ARENA_NEW(arena, struct field, block->fields.count);
	for (size_t i = 0; i < block->fields.count; i++) {
		enum field_role role = FIELD_END_TO_END;
		if (!is_pseudo(&block->fields.items[i]) &&
		    !message_add_field(message, block->fields.items[i], &role, failure))
			return false;
		if (role == FIELD_CODING || role == FIELD_CONNECTION)
			return failure_malformed(failure, "a field belongs to HTTP/1 alone");
	}
	return true;
}

/* HTTP/2 may split the field, and HTTP/1 may not (RFC 9113, 8.2.3). */
static void join_cookies(struct fields *fields, struct arena *arena)
{
	SCOPED(buffer_release) struct buffer joined = buffer_growing(2 * REQUEST_HEAD_MAX);
	struct field *first = NULL;
	size_t kept = 0;

	for (size_t i = 0; i < fields->count; i++) {
		struct field field = fields->items[i];
		bool is_cookie = slice_equal(field.name, SLICE("cookie"));
		if (is_cookie) {
			buffer_add_text(&joined, first ? "; " : "");
			buffer_add(&joined, field.value);
		}
		if (is_cookie && first)
			continue;
		first = is_cookie ? &fields->items[kept] : first;
		fields->items[kept++] = field;
	}
	fields->count = kept;
	if (first)
		first->value = arena_copy(arena, buffer_slice(&joined));
}

bool http2_parse_request(const struct http2_block *block, struct arena *arena,
                         struct message *request, struct failure *failure)
{
	struct slice method = pseudo_value(block, SLICE(":method"));

	if (!slice_is_token(method))
		return failure_malformed(failure, "the method is not a token");
	request->method = method;
	request->scheme = pseudo_value(block, SLICE(":scheme"));
	if (!message_set_resource(request, pseudo_value(block, SLICE(":path")), failure) ||
	    !add_fields(block, arena, request, failure))
		return false;
	request->authority = pseudo_value(block, SLICE(":authority"));
	if (request->authority.length == 0)
		request->authority = request->host;
	if (request->authority.length == 0)
		return failure_malformed(failure, "the request names no authority");
	if (!request->has_host)
		request->host = request->authority;

	join_cookies(&request->fields, arena);
	if (request->fields.count + 1 + request->has_length > REQUEST_FIELDS_MAX)
		return failure_set(failure, REASON_TOO_LARGE, "the head has over 200 fields");
	if (request->has_length)
		request->body = request->length ? BODY_SIZED : BODY_NONE;
	else
		request->body = block->is_all ? BODY_NONE : BODY_STREAMED;
	return true;
}

bool http2_parse_response(const struct http2_block *block, struct slice request_method,
                          struct arena *arena, struct message *response, struct failure *failure)
{
	struct slice digits = pseudo_value(block, SLICE(":status"));
	uint64_t status;

	if (digits.length != 3 || !number_parse(digits, 999, &status) || status < 100)
		return failure_malformed(failure, "the status is not three digits");
	response->status = (unsigned)status;
	if (!add_fields(block, arena, response, failure))
		return false;

	bool bodiless = response_is_bodiless(response->status, request_method);
	if (status < 200 || status == 204 || (!bodiless && !block->is_all && response->length == 0))
		response->has_length = false;
	if (!bodiless && response->has_length && response->length)
		response->body = BODY_SIZED;
	else
		response->body = bodiless || block->is_all ? BODY_NONE : BODY_STREAMED;
	return true;
}

bool http2_parse_trailers(const struct http2_block *block, struct arena *arena,
                          struct fields *trailers, struct failure *failure)
{
	if (block->fields.count > REQUEST_FIELDS_MAX)
		return failure_set(failure, REASON_TOO_LARGE, "there are over 200 trailers");
	trailers->items = ARENA_NEW(arena, struct field, block->fields.count);
	for (size_t i = 0; i < block->fields.count; i++)
		if (!trailers_add_field(trailers, block->fields.items[i], failure))
			return false;
	return true;
}

static struct slice decimal(struct arena *arena, uint64_t number)
{
	const size_t size = sizeof "18446744073709551615";
	struct buffer digits = buffer_fixed(arena_new(arena, size, 1), size);

	buffer_add_decimal(&digits, number);
	return buffer_slice(&digits);
}

static struct slice resource_of(const struct message *request, struct arena *arena)
{
	size_t size = request->path.length + request->query.length;
	struct buffer resource = buffer_fixed(arena_new(arena, size, 1), size);

	buffer_add(&resource, request->path);
	buffer_add(&resource, request->query);
	return buffer_slice(&resource);
}

struct fields http2_format_head(const struct message *message, struct arena *arena)
{
	struct field *items = ARENA_NEW(arena, struct field, message->fields.count + 6), *next = items;

	if (message->status) {
		*next++ = (struct field){SLICE(":status"), decimal(arena, message->status)};
	} else {
		*next++ = (struct field){SLICE(":method"), message->method};
		*next++ = (struct field){SLICE(":scheme"), SLICE("https")};
		*next++ = (struct field){SLICE(":authority"), message->host};
		*next++ = (struct field){SLICE(":path"), resource_of(message, arena)};
	}
	for (size_t i = 0; i < message->fields.count; i++)
		*next++ = message->fields.items[i];
	if (message->accepts_trailers && !message->status)
		*next++ = (struct field){SLICE("te"), SLICE("trailers")};
	if (message->has_length)
		*next++ = (struct field){SLICE("content-length"), decimal(arena, message->length)};
	return (struct fields){items, (size_t)(next - items)};
}
