/*
 * The inspector of GraphQL over HTTP. It finds each document in a request, and refuses a request in
 * which a server could find a further document.
 */
#include "base/codec/form.h"
#include "base/reader.h"
#include "base/text/number.h"
#include "daemon/inspect/graphql/graphql.h"
#include "daemon/inspect/graphql/graphql_arguments.h"
#include "daemon/inspect/inspection.h"
#include "daemon/wire/http/content.h"

enum member {
	QUERY,
	OPERATION_NAME,
	VARIABLES,
	EXTENSIONS,
	MEMBER_COUNT
};

enum {
	LENGTH_WIDTH = 4
};

struct reading {
	struct json_listener listener;
	struct inspection *inspection;
	struct graphql_arguments *arguments; /* NULL unless an entry limits them */
	bool is_json, is_batch;
	unsigned members; /* flags for those that the current request has had */

	/* The documents are parsed after the body has ended, since that takes steps of its own. */
	struct buffer texts;               /* one after the other */
	struct buffer lengths;             /* of each whole document in `texts` */
	size_t start;                      /* of the document that is being added */
	struct graphql_document *document; /* the one that is being parsed, or NULL */

	/* What was wrong with the request that follows the last of the documents. */
	bool has_failed;
	struct failure failure;
};

static const char persisted[] =
	"a persisted query cannot be read, so send the document in \"query\", with no other key but "
	"\"operationName\" and \"variables\"";

static bool refuse(struct failure *failure, const char *cause)
{
	return failure_set(failure, REASON_GRAPHQL_OPERATION, cause);
}

/* Servers accept the id of a stored document under many names, so unknown names are refused. */
static enum member take_member(struct reading *reading, struct slice name)
{
	static const char *const names[] = {"query", "operationName", "variables", "extensions"};
	enum member member = 0;

	while (member < MEMBER_COUNT && !slice_equal(name, slice_of(names[member])))
		member++;
	if (member == MEMBER_COUNT)
		reading->has_failed = !refuse(&reading->failure, persisted);
	else if (reading->members & 1U << member)
		reading->has_failed =
			!failure_malformed(&reading->failure, "a GraphQL parameter is repeated");
	reading->members |= 1U << member;
	return reading->has_failed ? MEMBER_COUNT : member;
}

static void count_memory(const struct reading *reading)
{
	reading->inspection->held = buffer_length(&reading->texts) + buffer_length(&reading->lengths);
	if (reading->arguments)
		reading->inspection->held += graphql_arguments_variables(reading->arguments)->size;
}

static void add_text(struct json_listener *listener, struct slice text)
{
	struct reading *reading = CONTAINER_OF(listener, struct reading, listener);

	buffer_add(&reading->texts, text);
	count_memory(reading);
}

static void end_request(struct reading *reading)
{
	size_t length = buffer_length(&reading->texts) - reading->start;

	if (!reading->has_failed && length == 0)
		reading->has_failed = !refuse(&reading->failure, persisted);
	if (!reading->has_failed)
		buffer_add_number(&reading->lengths, length, LENGTH_WIDTH);
	reading->start += length;
	reading->members = 0;
}

/*
 * Apollo's client always sends its name as an extension. Any other extension is refused, since it
 * may name a stored document.
 */
static enum json_interest begin_extension(struct reading *reading, const struct json_value *value)
{
	if (!value->has_key && value->kind == STRICT_OBJECT)
		return JSON_READ;
	if (value->has_key ? !slice_equal(value->key, SLICE("clientLibrary"))
	                   : value->kind != STRICT_NULL)
		reading->has_failed = !refuse(&reading->failure, persisted);
	return JSON_SKIP;
}

static enum json_interest begin_value(struct json_listener *listener,
                                      const struct json_value *value)
{
	struct reading *reading = CONTAINER_OF(listener, struct reading, listener);
	size_t depth = value->depth - reading->is_batch;

	if (reading->has_failed)
		return JSON_SKIP;
	if (!reading->is_json || depth == 2)
		return begin_extension(reading, value);
	if (depth == 1) {
		enum member member = take_member(reading, value->key);
		if (member == EXTENSIONS)
			return begin_extension(reading, &(struct json_value){.kind = value->kind});
		return member == QUERY && value->kind == STRICT_STRING ? JSON_PIECES : JSON_SKIP;
	}
	if (value->depth == 0 && value->kind == STRICT_ARRAY)
		reading->is_batch = true;
	else if (value->kind != STRICT_OBJECT)
		reading->has_failed =
			!failure_malformed(&reading->failure, "a GraphQL request is a JSON object");
	return reading->has_failed ? JSON_SKIP : JSON_READ;
}

static void end_value(struct json_listener *listener, const struct json_value *value)
{
	struct reading *reading = CONTAINER_OF(listener, struct reading, listener);

	if (reading->is_json && value->kind == STRICT_OBJECT && value->depth == reading->is_batch)
		end_request(reading);
}

/* Some servers also end a parameter at a semicolon, or know other escapes. */
static bool is_plain_query(struct slice query)
{
	for (size_t i = 0; i < query.length; i++)
		if (query.data[i] == '%' && (query.length - i < 3 || number_digit(query.data[i + 1]) < 0 ||
		                             number_digit(query.data[i + 2]) < 0))
			return false;
	return !slice_has(query, ';');
}

static void read_extensions(struct reading *reading, struct slice text)
{
	struct json_pass *json = json_pass_new();
	bool is_json = true;

	json_pass_listen(json, &reading->listener);
	while (is_json && text.length)
		is_json = json_pass_step(json, &text, &reading->failure);
	if (!is_json || !json_pass_finish(json, &reading->failure))
		reading->has_failed = true;
	json_pass_free(json);
}

static bool read_query_string(struct reading *reading, struct slice query, struct failure *failure)
{
	if (!is_plain_query(query))
		return failure_malformed(failure,
		                         "a semicolon or percent sign in the query is not escaped");
	for (struct slice name, value; query.length && !reading->has_failed;) {
		SCOPED(buffer_release) struct buffer room = {0};

		slice_cut(&query, '&', &value);
		slice_cut(&value, '=', &name);
		value = form_decode(value, &room);

		enum member member = take_member(reading, name);
		if (member == QUERY)
			add_text(&reading->listener, value);
		else if (member == EXTENSIONS && value.length)
			read_extensions(reading, value);
		else if (member == VARIABLES && value.length && reading->arguments)
			graphql_arguments_variables(reading->arguments)->are_unread = true;
	}
	return true;
}

static bool is_get(const struct message *request)
{
	return slice_equal(request->method, SLICE("GET"));
}

static bool check_head(const struct inspection *inspection, struct failure *failure)
{
	const struct message *request = inspection->request;

	if (request->websocket)
		return refuse(failure, "GraphQL over a WebSocket is not read");
	if (inspection->target->override.length)
		return refuse(failure, "its method is overridden");
	if (is_get(request))
		return request->body == BODY_NONE || refuse(failure, "a GET has no body");
	if (!slice_equal(request->method, SLICE("POST")))
		return refuse(failure, "GraphQL takes GET or POST");
	if (request->query.length > 1)
		return refuse(failure, "a POST has no query string, which a server might run instead");
	return content_is_utf8(request, "application/json application/graphql") ||
	       refuse(failure, "send it with one Content-Type, application/json in UTF-8");
}

static enum progress begin(struct inspection *inspection, struct failure *failure)
{
	const struct message *request = inspection->request;

	if (!check_head(inspection, failure))
		return PARSE_INVALID;

	struct reading *reading = inspection->state = ARENA_NEW(inspection->arena, struct reading, 1);
	reading->listener =
		(struct json_listener){.begin = begin_value, .end = end_value, .piece = add_text};
	reading->inspection = inspection;
	reading->texts = reading->lengths = buffer_growing(HELD_BODY_MAX);
	reading->is_json = !is_get(request) && content_type_of(request) == CONTENT_JSON;
	if (reading->is_json)
		json_pass_listen(inspection_json(inspection), &reading->listener);
	reading->arguments = graphql_arguments_new(inspection);
	if (reading->is_json && reading->arguments)
		graphql_variables_listen(graphql_arguments_variables(reading->arguments),
		                         inspection_json(inspection));
	if (is_get(request) && !read_query_string(reading, slice_skip(request->query, 1), failure))
		return PARSE_INVALID;
	return PARSE_INCOMPLETE;
}

static enum progress read_piece(struct inspection *inspection, struct slice piece,
                                struct failure *failure)
{
	struct reading *reading = inspection->state;

	(void)failure;
	if (!reading->is_json)
		add_text(&reading->listener, piece);
	count_memory(reading);
	return PARSE_INCOMPLETE;
}

/* The text stays in place, since nothing is added any more. */
static void begin_document(struct reading *reading)
{
	struct reader lengths = {.rest = buffer_slice(&reading->lengths)};
	struct slice text =
		slice_head(buffer_slice(&reading->texts), reader_number(&lengths, LENGTH_WIDTH));

	buffer_consume(&reading->lengths, LENGTH_WIDTH);
	buffer_consume(&reading->texts, text.length);
	reading->document =
		graphql_document_new(text, &reading->inspection->intent, reading->inspection->arena);
	graphql_document_check(reading->document, reading->arguments);
}

static enum progress finish(struct inspection *inspection, struct failure *failure)
{
	struct reading *reading = inspection->state;

	if (!reading->is_json && !reading->document && inspection->intent.count == 0)
		end_request(reading);
	if (!reading->document && buffer_length(&reading->lengths))
		begin_document(reading);
	if (reading->document) {
		enum progress progress = graphql_document_step(reading->document, failure);
		if (progress == PARSE_DONE)
			graphql_document_free(STEAL(reading->document));
		return progress == PARSE_INVALID ? PARSE_INVALID : PARSE_INCOMPLETE;
	}
	if (reading->has_failed) {
		*failure = reading->failure;
		return PARSE_INVALID;
	}
	if (inspection->intent.count)
		return PARSE_DONE;
	return inspection_malformed(failure, reading->is_batch ? "the batch is empty"
	                                                       : "the body is not JSON in UTF-8");
}

static void release(struct inspection *inspection)
{
	struct reading *reading = inspection->state;

	graphql_document_free(STEAL(reading->document));
	graphql_arguments_release(reading->arguments);
	buffer_release(&reading->texts);
	buffer_release(&reading->lengths);
}

const struct inspector graphql_inspector = {
	.begin = begin, .read = read_piece, .finish = finish, .release = release};
